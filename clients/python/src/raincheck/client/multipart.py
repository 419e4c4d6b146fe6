"""Streams a submit with uploads as `multipart/form-data`."""

import io
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import IO, cast
from urllib.parse import quote

from .._json import dumps
from ..errors import RaincheckError
from .bodies import PIECE_BYTES
from .options import quoted

_Content = os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | io.BufferedIOBase | io.RawIOBase
Upload = _Content | tuple[str, _Content] | tuple[str, _Content, str]
"""A path, bytes or an open binary file. A tuple puts a file name before it, and may put a media type after it."""


class Multipart:
    """The files that it opens are closed with `opened`. Those that the caller opened are left open."""

    def __init__(self, input: object, uploads: Mapping[str, Upload], opened: ExitStack) -> None:
        files = [_Part(name, upload, opened) for name, upload in uploads.items()]
        # Small files go first, so that a fault in one is found before a large one is sent.
        files.sort(key=lambda part: (part.size is None, part.size))
        self._parts = [_Part("input", dumps(input).encode(), opened), *files]
        self._boundary = uuid.uuid4().hex
        self.can_repeat = True
        self.headers = {"Content-Type": f"multipart/form-data; boundary={self._boundary}"}
        if all(part.size is not None for part in self._parts):
            size = sum(len(self._head(part)) + (part.size or 0) for part in self._parts)
            self.headers["Content-Length"] = str(size + len(self._end()))

    def content(self) -> Iterator[bytes]:
        for part in self._parts:
            yield self._head(part)
            self.can_repeat &= part.size is not None
            yield from part.pieces()
        yield self._end()

    def _head(self, part: "_Part") -> bytes:
        line_end = "" if part is self._parts[0] else "\r\n"
        # A file's name may hold lone surrogates, which stand for bytes that are not UTF-8.
        return f"{line_end}--{self._boundary}\r\n{part.headers}\r\n".encode(errors="replace")

    def _end(self) -> bytes:
        return f"\r\n--{self._boundary}--\r\n".encode()


class _Part:
    """An open file is sent from where it stood. If it cannot seek, as a pipe cannot, its `size` is `None`."""

    def __init__(self, name: str, upload: Upload, opened: ExitStack) -> None:
        file_name, content, *media_type = upload if isinstance(upload, tuple) else (None, upload)
        self._name = name
        self._file = _open(name, content, opened)
        self.size: int | None = None
        if getattr(self._file, "seekable", lambda: hasattr(self._file, "seek"))():
            self._start = self._file.tell()
            self._file.seek(0, os.SEEK_END)
            self.size = max(0, self._file.tell() - self._start)
            self._file.seek(self._start)
        path = getattr(self._file, "name", None)
        file_name = file_name or (os.path.basename(path) if isinstance(path, str) else None)
        disposition = f"form-data; name={quoted(name)}" + (f"; filename={quoted(file_name)}" if file_name else "")
        # Given the vague type, the server takes the one that the file's name implies.
        content_type = media_type[0] if media_type else "application/octet-stream"
        self.headers = f"Content-Disposition: {_one_line(disposition)}\r\nContent-Type: {_one_line(content_type)}\r\n"

    def pieces(self) -> Iterator[bytes]:
        if self.size is not None:
            self._file.seek(self._start)
        sent = 0
        while piece := self._file.read(PIECE_BYTES):
            sent += len(piece)
            if self.size is not None and sent > self.size:
                break
            yield piece
        if self.size not in (None, sent):
            message = f'The upload "{self._name}" changed its size while it was being sent. Finish writing it first.'
            raise RaincheckError("invalid_input", message)


def _open(name: str, content: object, opened: ExitStack) -> IO[bytes]:
    if isinstance(content, os.PathLike):
        return opened.enter_context(open(content, "rb"))
    if isinstance(content, bytes | bytearray | memoryview):
        return io.BytesIO(content)
    # Taking a string for a path would let a user's text read a local file.
    if isinstance(content, str):
        raise TypeError(f'The upload "{name}" is a string. Pass Path(name) for a file, or text.encode() for content.')
    if not hasattr(content, "read") or not isinstance(content.read(0), bytes):
        raise TypeError(f'The upload "{name}" must be a Path, bytes, or a file that was opened with "rb".')
    return cast(IO[bytes], content)


def _one_line(header: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", lambda control: quote(control[0]), header)
