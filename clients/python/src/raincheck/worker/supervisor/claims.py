"""Asks for work whenever there is room. The supervisor breaks off a request once there is none."""

import time

from ...errors import RaincheckError
from ..channel import Json
from .gateway import PAUSE
from .supervisor import Supervisor


def claim_work(supervisor: Supervisor) -> None:
    gateway = supervisor.gateway
    unknown: list[Json] | None = None
    while True:
        with supervisor.changed:
            room = supervisor.changed.wait_for(supervisor.room)
            gateway.claims.resume()
            supervisor.is_claiming = True
        try:
            answer = gateway.claim(room)
        except RaincheckError as error:
            if not gateway.is_outage(error):
                with supervisor.changed:
                    supervisor.fail(error)
            time.sleep(PAUSE)
            continue
        with supervisor.changed:
            supervisor.is_claiming = False
            before, unknown = unknown, answer.get("unknown") or []
            if unknown != before:
                _announce(supervisor, unknown, is_first=before is None)
            supervisor.take(answer.get("claimed") or [], answer["limits"])
        if len(unknown) == len(supervisor.settings.tasks):
            time.sleep(1)


def _announce(supervisor: Supervisor, unknown: list[Json], *, is_first: bool) -> None:
    """A task that goes missing later is waited for, since a gateway may be replaced before or after its workers."""
    settings = supervisor.settings
    known = [name for name in settings.tasks if all(name != each["task"] for each in unknown)]
    if is_first and not known:
        causes = " ".join(each["message"] for each in unknown)
        supervisor.fail(RaincheckError("unknown_task", f"The gateway has none of this worker's tasks. {causes}"))
        return
    for each in unknown:
        supervisor.host.log("warn", each["message"])
    if known:
        supervisor.host.log(
            "info", f"working on {', '.join(known)} for {settings.url}, {settings.concurrency} at a time"
        )
