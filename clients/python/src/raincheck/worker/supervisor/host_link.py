"""The host, as the supervisor sees it. Nothing here waits for it, since a handler may keep its GIL for minutes."""

import contextlib
import os
import queue
import signal
import sys
import time

from ..channel import Channel, Json
from ..settings import Settings

PING_EVERY = 0.5
PATIENCE = 1.0
"""Seconds after which a host that has not answered a ping is unresponsive."""


class HostLink:
    def __init__(self, channel: Channel, settings: Settings) -> None:
        self.is_gone = False
        self.answered_at = 0.0
        """When the last ping that was answered was sent."""
        self._channel = channel
        self._settings = settings
        self._pinged_at: float | None = None
        self._outgoing: queue.SimpleQueue[Json] = queue.SimpleQueue()

    def send(self, type: str, **fields: object) -> None:
        self._outgoing.put({"type": type, **fields})

    def send_forever(self) -> None:
        while True:
            self._channel.send(self._outgoing.get())

    def log(self, level: str, text: str) -> None:
        if self.is_gone:
            _print(text)
        else:
            self.send("log", level=level, text=text)

    def ping(self, now: float, is_urgent: bool) -> None:
        if self._pinged_at is None and (is_urgent or now - self.answered_at > PING_EVERY):
            self._pinged_at = now
            self.send("ping")

    def hear_pong(self) -> None:
        self.answered_at = self._pinged_at or 0.0
        self._pinged_at = None

    @property
    def silent_for(self) -> float:
        return 0.0 if self._pinged_at is None else time.monotonic() - self._pinged_at

    @property
    def is_responsive(self) -> bool:
        return self.silent_for < PATIENCE

    def nudge(self) -> None:
        """Some C code keeps the GIL but runs signal handlers, as a regular expression does. See `interrupts.py`."""
        if self._settings.handles_signals:
            self._signal(signal.SIGURG)

    def kill(self, reason: str) -> None:
        _print(reason)
        # See `signals.py` for a container's first process.
        self._signal(signal.SIGUSR2 if self._settings.pid == 1 else signal.SIGKILL)

    def _signal(self, number: int) -> None:
        # Once the host has died, its id may be another process's.
        if os.getppid() == self._settings.pid:
            with contextlib.suppress(OSError):
                os.kill(self._settings.pid, number)


def _print(text: str) -> None:
    with contextlib.suppress(OSError):
        print(f"raincheck: {text}", file=sys.stderr, flush=True)
