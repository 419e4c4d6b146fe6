"""Stores and reads an attempt's files through the gateway, and rides out its restarts."""

import contextlib
import functools
import io
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any, TypeVar
from urllib.parse import urlencode

from .._http import Response
from ..client import FileLink
from ..errors import RaincheckError, UncertainError
from .abortable import AbortableTransport, is_transient
from .attempt import Attempt
from .errors import TaskError
from .file_reader import FileReader
from .settings import Settings
from .steps import Steps

T = TypeVar("T")

CHUNK = 2**16
_PAUSE = 0.25
_MOST_BROKEN_UPLOADS = 10


FileData = str | bytes | bytearray | memoryview | os.PathLike[str] | IO[bytes] | Iterable[bytes] | Iterable[str]
"""Text is the file's content. To store a file from disk, give its `Path`."""


class Files:
    def __init__(self, attempt: Attempt, steps: Steps, settings: Settings) -> None:
        self._attempt = attempt
        self._steps = steps
        self._settings = settings

    def store(self, name: str, data: FileData, type: str | None) -> FileLink:
        self._steps.check()
        if not isinstance(name, str) or not name:
            raise TaskError("handler_error", 'ctx.file takes a name first, as in ctx.file("report.csv", data).')
        step = self._steps.current()
        with self._rewindable(name, data) as source:
            start = source.tell()
            size = source.seek(0, os.SEEK_END) - start
            self.check_size(name, size)
            self._attempt.send("file")
            link = self._upload(name, type, size, lambda: _read(source, start, size))
        self._attempt.send("file", link=link)
        self._steps.files.append(link)
        if step:
            step.files.append(link)
        return FileLink(name=link["name"], type=link["type"], size=link["size"], url=link["url"])

    def open(self, link: Mapping[str, Any] | str, start: int, end: int | None) -> "io.BufferedReader[FileReader]":
        self._steps.check()
        url = link.get("url") if isinstance(link, Mapping) else link
        if not isinstance(url, str):
            raise TaskError("handler_error", f"ctx.open takes a file link or its url, not {link!r:.80}.")
        if not all(isinstance(offset, int) and offset >= 0 for offset in (start, end or 0)):
            raise TaskError("handler_error", "The start and end of ctx.open are whole numbers, from 0.")
        size = next((own["size"] for own in self._steps.files if url.endswith(own["url"])), None)

        def request(offset: int) -> Response:
            path = self._path(url=url, start=start + offset, end=end, size=size)
            return self._repeat(lambda: self._transport.open("GET", path))

        return io.BufferedReader(FileReader(request, self._attempt), CHUNK)

    def check_size(self, name: str, size: int) -> None:
        if size > (limit := self._attempt.limits["file"]):
            cause = f'The file "{name}" is past the limit of {limit} bytes.'
            raise TaskError("handler_error", f"{cause} Split it, or raise the gateway's --max-file.")

    @functools.cached_property
    def _transport(self) -> AbortableTransport:
        transport = AbortableTransport(self._settings.url, self._settings.key)
        self._attempt.on_stop(transport.abort)
        self._attempt.on_stop(transport.close)
        return transport

    def _upload(self, name: str, type: str | None, size: int, body: Callable[[], Iterable[bytes]]) -> Any:
        path = self._path(name=name, type=type)
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        broken = 0

        def put() -> Any:
            nonlocal broken
            try:
                return self._transport.request("PUT", path, body(), headers)
            except RaincheckError as error:
                # Some proxies refuse a long body by closing the connection, which would be repeated until the timeout.
                broken += isinstance(error, UncertainError) and error.status is None
                if error.status == 413 or broken > _MOST_BROKEN_UPLOADS:
                    cause = f'The file "{name}", of {size} bytes, was refused ({error.status or "connection lost"}).'
                    fix = "Raise the limit on bodies in any proxy before the gateway, or its --max-file."
                    raise TaskError("handler_error", f"{cause} {fix}", retry=error.status is None) from None
                raise

        return self._repeat(put)

    def _repeat(self, request: Callable[[], T]) -> T:
        while True:
            self._attempt.check()
            try:
                return request()
            except RaincheckError as error:
                if error.code == "not_found":
                    raise TaskError(error.code, error.message) from None
                if error.code == "invalid_input":
                    raise TaskError("handler_error", error.message) from None
                # After a 409 the lease has gone, which the next renewal finds too, and that stops the attempt.
                if not is_transient(error) and error.status != 409:
                    raise
            self._attempt.stopped.wait(_PAUSE)

    def _path(self, **query: object) -> str:
        given = {name: value for name, value in query.items() if value is not None}
        return f"/v1/work/file?{urlencode({'lease': self._attempt.job['lease'], **given}, errors='replace')}"

    @contextlib.contextmanager
    def _rewindable(self, name: str, data: Any) -> Iterator[IO[bytes]]:
        """An upload may have to begin again, so what can be read only once is first copied to a temporary file."""
        with contextlib.ExitStack() as opened:
            if isinstance(data, os.PathLike):
                data = opened.enter_context(open(data, "rb"))
            if isinstance(data, str | bytes | bytearray | memoryview):
                data = io.BytesIO(to_bytes(data))
            if _is_local(data):
                yield data
                return
            spool = opened.enter_context(new_spool())
            for piece in _pieces_of(data):
                self._attempt.check()
                spool.write(to_bytes(piece))
                self.check_size(name, spool.tell())
            spool.seek(0)
            yield spool


def new_spool() -> IO[bytes]:
    return tempfile.TemporaryFile(prefix="raincheck-")


def to_bytes(piece: object) -> bytes:
    if isinstance(piece, str):
        return piece.encode(errors="replace")
    if isinstance(piece, bytes | bytearray | memoryview):
        return bytes(piece)
    kinds = "text, bytes, a Path, an open file, or an iterable of text or bytes"
    raise TaskError("handler_error", f"ctx.file takes {kinds}, and was given a value of type {type(piece).__name__}.")


def _is_local(data: object) -> bool:
    raw = getattr(data, "raw", data) if isinstance(data, io.BufferedIOBase) else data
    return isinstance(raw, io.BytesIO | io.FileIO) and raw.seekable()


def _pieces_of(data: Any) -> Iterator[object]:
    if hasattr(data, "read"):
        while piece := data.read(CHUNK):
            yield piece
    elif isinstance(data, Iterable) and not isinstance(data, Mapping):
        yield from data
    else:
        yield data


def _read(source: IO[bytes], start: int, size: int) -> Iterator[bytes]:
    source.seek(start)
    while size > 0:
        piece = source.read(min(size, CHUNK))
        if not piece:
            raise OSError("The file became shorter while ctx.file was reading it.")
        size -= len(piece)
        yield piece
