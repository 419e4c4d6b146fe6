"""Requests that another thread can break off."""

import contextlib
import http.client
import socket
import threading
import weakref

from .._http import Transport
from ..errors import RaincheckError


class AbortableTransport(Transport):
    def __init__(self, url: str, key: str | None) -> None:
        super().__init__(url, key)
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._lock = threading.Lock()
        self.is_aborted = False

    def abort(self) -> None:
        """Requests in flight fail as on a lost connection, and so do later ones until `resume`."""
        with self._lock:
            self.is_aborted = True
            for each in self._sockets:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(each, socket.SHUT_RDWR)

    def resume(self) -> None:
        self.is_aborted = False

    def _connect(self, timeout: float) -> http.client.HTTPConnection:
        connection = super()._connect(timeout)
        with self._lock:
            self._sockets.add(connection.sock)
        if self.is_aborted:
            connection.close()
            raise RaincheckError("unavailable", "The request was broken off.")
        return connection


def is_transient(error: RaincheckError) -> bool:
    """True after a lost connection, a 429 or any 5xx, when the protocol has a request repeated."""
    return error.status is None or error.status in (408, 429) or error.status >= 500
