"""`POST /v1/work`. It logs when the gateway goes and comes back, and not each failed request between."""

import socket
import threading
import time
import uuid
from collections.abc import Callable

from ..._http import Transport
from ...errors import RaincheckError
from ..abortable import AbortableTransport, is_transient
from ..channel import Json, encode
from ..settings import Settings

CLAIM_WAIT = 10.0
PATIENCE = 10.0
"""Seconds for which an answer may be overdue. For reports it doubles while that goes on, in case they are only slow."""
MAX_PATIENCE = 80.0
PAUSE = 0.25
"""Seconds before a request is repeated."""
LEAVE_WAIT = 3.0
"""Seconds for which the last request is repeated, to outlast a gateway's restart."""


class Gateway:
    def __init__(self, settings: Settings, log: Callable[[str, str], None]) -> None:
        self.name = f"{socket.gethostname()}:{settings.pid}"
        self.running = 0
        self.lost: list[str] | None = None
        """Once the host is lost, the ids of the operations that it held. Every later request says so."""
        self.sent_at = time.monotonic()
        self.has_answered = False
        self.claims = AbortableTransport(settings.url, settings.key)
        self._transport = Transport(settings.url, settings.key)
        self._id = str(uuid.uuid4())
        self._started_at = round(time.time() * 1000)
        self._settings = settings
        self._log = log
        self._report_patience = PATIENCE
        self._noting = threading.Lock()
        self._failing: set[str] = set()
        """The kinds of request that last failed. A gateway that is stopping refuses claims, and serves the rest."""

    def claim(self, limit: int) -> Json:
        # The first answer says whether the key and the tasks are right, and one after an outage that it is over.
        wait = CLAIM_WAIT if self.has_answered and not self._failing else 0
        claim = encode({"limit": limit, "waitMs": round(wait * 1000)})
        return self._post(self.claims, "claim", claim, wait + PATIENCE)

    def renew(self, renewals: list[Json]) -> Json:
        # A connection that has gone silent must leave time to try another before the leases lapse.
        return self._post(self._transport, "renew", encode(renewals), min(10, max(1, self._settings.lease / 3)))

    def report(self, reports: list[str]) -> Json:
        try:
            answer = self._post(self._transport, "report", f"[{','.join(reports)}]", self._report_patience)
        except RaincheckError as error:
            if isinstance(error.__cause__, TimeoutError):
                self._report_patience = min(MAX_PATIENCE, 2 * self._report_patience)
                # An idle connection for claims has probably died too.
                self.claims.close()
            raise
        self._report_patience = PATIENCE
        return answer

    def leave(self) -> None:
        """A worker that goes unheard is shown as lost. A gateway that has never answered may still have listed it."""
        give_up_at = time.monotonic() + (LEAVE_WAIT if self.has_answered else 0)
        while True:
            try:
                self._transport.request("POST", "/v1/work", encode({"worker": self._worker(0)}).encode(), timeout=1)
                return
            except RaincheckError as error:
                if not self.is_outage(error) or time.monotonic() >= give_up_at:
                    return
            time.sleep(PAUSE)

    def is_outage(self, error: RaincheckError) -> bool:
        """While a gateway is replaced, a proxy may answer for it with a 404 or a page of its own."""
        return is_transient(error) or (self.has_answered and error.code == "internal" and error.status != 413)

    def _post(self, transport: Transport, name: str, value: str, timeout: float) -> Json:
        self.sent_at = time.monotonic()
        worker = encode(self._worker(self._settings.concurrency))
        body = f'{{"worker":{worker},"leaseMs":{round(self._settings.lease * 1000)},"{name}":{value}}}'
        try:
            answer = transport.request("POST", "/v1/work", body.encode(), timeout=timeout)
            if not isinstance(answer, dict) or "limits" not in answer:
                message = f"{self._settings.url} gave an answer that is not Raincheck's. Check the URL, and any proxy."
                raise RaincheckError("internal", message, status=200)
        except RaincheckError as error:
            was_aborted = transport is self.claims and self.claims.is_aborted
            if self.is_outage(error) and not was_aborted:
                self._note_failure(name, error)
            raise
        self._note_answer(name)
        return answer

    def _note_failure(self, name: str, error: RaincheckError) -> None:
        with self._noting:
            if not self._failing:
                self._log("warn", f"{error.message} The worker keeps trying.")
            self._failing.add(name)

    def _note_answer(self, name: str) -> None:
        with self._noting:
            was_failing = bool(self._failing)
            self._failing = set() if name == "claim" else self._failing - {name}
            if was_failing and not self._failing and self.has_answered:
                self._log("info", "The gateway is answering again.")
            self.has_answered = True

    def _worker(self, capacity: int) -> Json:
        return {
            "id": self._id,
            "name": self.name,
            "tasks": self._settings.tasks,
            "capacity": capacity,
            "running": self.running,
            "startedAt": self._started_at,
            "lost": self.lost,
        }
