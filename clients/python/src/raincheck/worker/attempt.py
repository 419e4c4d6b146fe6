"""One attempt, as the host holds it: its line to the supervisor, and whether it must stop."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from typing import Any

from .channel import Channel, Json
from .errors import Stopped
from .interrupts import Interrupter


class Attempt:
    def __init__(self, channel: Channel, message: Json) -> None:
        self.key: int = message["key"]
        self.job: Json = message["job"]
        self.limits: dict[str, int] = message["limits"]
        self.interrupter = Interrupter(channel)
        self.stopped = threading.Event()
        self.failure: Json | None = None
        """The ending for a mistake of the handler's, which stands whatever it catches."""
        self._channel = channel
        self._reason = ""
        self._on_stop: list[Callable[[], object]] = []
        self._outcomes: dict[str, Future[Json]] = {}

    def send(self, type: str, **fields: Any) -> None:
        self._channel.send({"type": type, "key": self.key, **fields})

    def check(self) -> None:
        if self.stopped.is_set():
            raise Stopped(self._reason)

    def stop(self, reason: str) -> None:
        if self.stopped.is_set():
            return
        self._reason = reason
        self.stopped.set()
        for name in list(self._outcomes):
            self.give_outcome(name, {"type": "stopped"})
        for callback in self._on_stop:
            callback()

    def on_stop(self, callback: Callable[[], object]) -> None:
        """It may be called twice, and from any thread."""
        self._on_stop.append(callback)
        if self.stopped.is_set():
            callback()

    def fail(self, code: str, message: str) -> Stopped:
        self.failure = self.failure or {"type": "error", "code": code, "message": message}
        self.stop(message)
        return Stopped(message)

    def store_step(self, step: Json) -> "Future[Json]":
        """Resolves to the gateway's outcome, or to one of type `stopped`."""
        outcome = self._outcomes[step["name"]] = Future()
        self.check()
        self.send("step", part=step)
        return outcome

    def give_outcome(self, name: str, outcome: Json) -> None:
        # An async handler may have canceled its wait.
        with contextlib.suppress(KeyError, InvalidStateError):
            self._outcomes.pop(name).set_result(outcome)
