"""What an attempt has yet to report. It sends one report at a time, unchanged until that is answered."""

import sys
import time
from collections import deque
from typing import NamedTuple

from ..channel import Json, encode

BUDGET = 256_000
"""Bytes in a report, unless one part is larger. Proxies often refuse bodies past a megabyte."""
KEPT_LOG_LINES = 1000
_LISTS = ("output", "logs")


class Part(NamedTuple):
    kind: str
    text: str
    step: str | None = None


class Outbox:
    def __init__(self, lease: str) -> None:
        self.sending: list[Part] = []
        """The parts of the report that has not been answered."""
        self._lease = lease
        self._number = 1
        self._budget = BUDGET
        self._parts: deque[Part] = deque()
        self._logs: deque[Part] = deque(maxlen=KEPT_LOG_LINES)
        self._logs_due_at = 0.0

    def add(self, kind: str, value: Json | bool) -> None:
        step = value["name"] if kind == "step" and isinstance(value, dict) else None
        part = Part(sys.intern(kind), encode(value), step)
        if kind == "end":
            self._queue_logs()
        (self._logs if kind == "logs" else self._parts).append(part)

    def __len__(self) -> int:
        return len(self._parts)

    def report(self) -> str | None:
        """The report to send, if there is one."""
        if not self.sending:
            self._fill()
        if not self.sending:
            return None
        fields = [f'"lease":{encode(self._lease)}', f'"number":{self._number}']
        for kind in dict.fromkeys(part.kind for part in self.sending):
            texts = ",".join(part.text for part in self.sending if part.kind == kind)
            fields.append(f'"{kind}":[{texts}]' if kind in _LISTS else f'"{kind}":{texts}')
        return f"{{{','.join(fields)}}}"

    def answered(self) -> list[Part]:
        parts, self.sending = self.sending, []
        self._number += 1
        if lines := sum(part.kind == "logs" for part in parts):
            self._logs_due_at = time.monotonic() + (0.25 if lines < 100 else 2)
        return parts

    def split(self) -> bool:
        """After a report was refused unread, has its parts sent in smaller ones. False if it has only one."""
        if len(self.sending) < 2:
            return False
        self._budget = sum(len(part.text) for part in self.sending) // 2
        self._parts.extendleft(reversed(self.sending))
        self.sending = []
        return True

    def discard(self) -> None:
        """Drops what has not been sent, apart from logs."""
        self._parts = deque(part for part in self._parts if part.kind == "logs")

    def _fill(self) -> None:
        has_queued_logs = bool(self._parts) and self._parts[0].kind == "logs"
        if time.monotonic() >= self._logs_due_at and not has_queued_logs:
            self._queue_logs()
        room = self._budget
        while self._parts and (not self.sending or len(self._parts[0].text) <= room):
            part = self._parts.popleft()
            self.sending.append(part)
            room -= len(part.text)
            # The gateway applies a report's output before its step, so later output needs a later report.
            if part.kind not in _LISTS:
                break

    def _queue_logs(self) -> None:
        """They go ahead of the output, with which they have no order, and behind earlier logs."""
        earlier = []
        while self._logs and self._parts and self._parts[0].kind == "logs":
            earlier.append(self._parts.popleft())
        self._parts.extendleft(reversed([*earlier, *self._logs]))
        self._logs.clear()
