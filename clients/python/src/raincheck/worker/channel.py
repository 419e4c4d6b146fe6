"""The pipes between the host and its supervisor. A message is a line of JSON, with a `type`.

To the supervisor: the settings, then `pong`, `began`, `progress`, `output`, `logs`, `file`, `step`, `end` and `left`.
To the host: `ping`, `log`, `run`, `outcome` (of a step), `stop` and `leave`.

A third pipe carries requests to shut down, of one byte each: a signal's number, or one of the two below.
"""

import contextlib
import io
import json
import selectors
import threading
from collections.abc import Callable, Iterator
from typing import Any

Json = dict[str, Any]

FINISH = 254
HAND_BACK = 255

encode = json.JSONEncoder(separators=(",", ":")).encode


class Channel:
    def __init__(self, incoming: io.FileIO, outgoing: io.FileIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self.writing = threading.Lock()
        """Held while a line is written. A thread that holds it must not be interrupted."""

    def send(self, message: Json) -> None:
        """Returns once the message is in the pipe, where it outlasts a crash or a handler that keeps the GIL."""
        rest = memoryview(f"{encode(message)}\n".encode())
        # The reading side notices that the other process has gone. In a forked child, the pipes are closed.
        with contextlib.suppress(BrokenPipeError, ValueError), self.writing:
            while rest:
                rest = rest[self._outgoing.write(rest) :]

    def receive(self, is_peer_alive: Callable[[], bool]) -> Iterator[Json]:
        """Gives all that the other process sent. A child that it forked may keep the pipe open after it has died."""
        unfinished: list[bytes] = []
        with selectors.DefaultSelector() as selector:
            selector.register(self._incoming, selectors.EVENT_READ)
            while True:
                was_alive = is_peer_alive()
                if not selector.select(0.2 if was_alive else 0):
                    if was_alive:
                        continue
                    return
                data = self._incoming.read(2**16)
                if not data:
                    return
                *ends, rest = data.split(b"\n")
                for end in ends:
                    yield json.loads(b"".join([*unfinished, end]))
                    unfinished.clear()
                unfinished.append(rest)

    def close(self) -> None:
        with self.writing:
            self._outgoing.close()
        self._incoming.close()

    def close_after_fork(self) -> None:
        """The thread that held the lock, if any did, does not exist in the child."""
        self.writing = threading.Lock()
        self.close()
