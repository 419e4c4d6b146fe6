"""A stored file, read as a local one is."""

import io
import os
from collections.abc import Callable
from typing import Any

from .._http import Response
from ..errors import UncertainError
from .attempt import Attempt


class FileReader(io.RawIOBase):
    """After a lost connection or a seek, it asks for the rest by range. `request` takes the offset to begin at."""

    _response: Response | None = None

    def __init__(self, request: Callable[[int], Response], attempt: Attempt) -> None:
        self._request = request
        self._attempt = attempt
        self._position = 0
        self._response = request(0)
        length = self._response.headers.get("Content-Length")
        # A proxy that compresses or rechunks answers drops the length.
        self._size = None if length is None else int(length)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None

    def readinto(self, buffer: Any) -> int:
        while self._size is None or self._position < self._size:
            self._attempt.check()
            self._response = self._response or self._request(self._position)
            try:
                count = self._response.readinto(buffer)
            except UncertainError:
                self._hang_up()
                self._attempt.stopped.wait(0.1)
            else:
                self._position += count
                return count
        return 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size or 0)[whence]
        if position < 0:
            raise OSError(f"Cannot seek to {position}, which is before the start of the file.")
        if position != self._position:
            self._hang_up()
            self._position = position
        return position

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _hang_up(self) -> None:
        if self._response:
            self._response.close()
            self._response = None
