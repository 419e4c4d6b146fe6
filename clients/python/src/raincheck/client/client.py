"""The entry point for callers."""

from __future__ import annotations

import io
import os
import shutil
import uuid
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from .._http import Transport, default_url, segment
from .bodies import PIECE_BYTES, Json, JsonLines, SubmitBody
from .files import Download
from .handle import EMPTY, Handle
from .multipart import Multipart, Upload
from .options import SubmitOptions
from .retries import Deadline
from .submit import send_submit
from .wire import FileLink

if TYPE_CHECKING:
    # Python 3.10 lacks it, and every type checker has this module built in.
    from typing_extensions import Unpack


class Client:
    """Calls one Raincheck server. Threads may share it.

    `url` defaults to `RAINCHECK_URL` and then the local server, and `key` to `RAINCHECK_KEY`. `retry_for` is how many
    seconds a call goes on trying a server that is down or failing.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, retry_for: float = 60.0) -> None:
        key = os.environ.get("RAINCHECK_KEY", "").strip() if key is None else key
        self._transport = Transport(default_url() if url is None else url, key)
        self._retry_for = retry_for

    def __repr__(self) -> str:
        return f"<raincheck.Client {self._transport.url}>"

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(
        self,
        task: str,
        input: object = EMPTY,
        *,
        uploads: Mapping[str, Upload | None] | None = None,
        timeout: float | None = None,
        **options: Unpack[SubmitOptions],
    ) -> Any:
        """Submits, and returns the result. Raises `OperationFailed`, or `WaitTimeout` after `timeout` seconds."""
        deadline = Deadline(timeout)
        return self._submit(task, input, uploads, options, deadline).result(deadline.left())

    def submit(
        self,
        task: str,
        input: object = EMPTY,
        *,
        uploads: Mapping[str, Upload | None] | None = None,
        **options: Unpack[SubmitOptions],
    ) -> Handle:
        """Returns once the operation is durably stored."""
        return self._submit(task, input, uploads, options, Deadline())

    def batch(self, task: str, inputs: Iterable[object], **options: Unpack[SubmitOptions]) -> Handle:
        """Submits one operation, which runs the task for each input. The inputs are streamed."""
        return self._send(f"/v1/tasks/{segment(task)}/batch", JsonLines(inputs), options, Deadline())

    def operation(self, id: str | uuid.UUID) -> Handle:
        """A handle on an operation that was submitted earlier, or elsewhere."""
        return Handle(self._transport, str(id), self._retry_for)

    def open(self, link: FileLink | str) -> BinaryIO:
        """Streams the file of a link in a result, or of that link's `url`."""
        return io.BufferedReader(Download(self._transport, link, self._retry_for), PIECE_BYTES)

    def download(self, link: FileLink | str, path: str | os.PathLike[str]) -> Path:
        """Saves a link's file as `path`, which is made or replaced only once all of it has arrived."""
        target = Path(path)
        if target.is_dir():
            raise IsADirectoryError(f"{target} is a folder. Give the path of the file to write.")
        if not target.parent.is_dir():
            raise FileNotFoundError(f"The folder {target.parent} does not exist. Make it first.")
        partial = target.with_name(f".raincheck-{uuid.uuid4().hex}.part")
        try:
            with self.open(link) as source, partial.open("xb") as file:
                shutil.copyfileobj(source, file)
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def close(self) -> None:
        """Closes the idle connections now, instead of when the client is garbage-collected."""
        self._transport.close()

    def _submit(
        self,
        task: str,
        input: object,
        uploads: Mapping[str, Upload | None] | None,
        options: SubmitOptions,
        deadline: Deadline,
    ) -> Handle:
        with ExitStack() as opened:
            files = {name: upload for name, upload in (uploads or {}).items() if upload is not None}
            body: SubmitBody = Multipart(input, files, opened) if files else Json(input)
            return self._send(f"/v1/tasks/{segment(task)}", body, options, deadline)

    def _send(self, path: str, body: SubmitBody, options: SubmitOptions, deadline: Deadline) -> Handle:
        return self.operation(send_submit(self._transport, path, body, options, self._retry_for, deadline))
