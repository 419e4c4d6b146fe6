"""`ctx`: what a handler is given beside its input."""

import inspect
import io
import math
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat, TypeVar, cast

from ..client import FileLink
from .attempt import Attempt
from .errors import TaskError
from .files import FileData, Files
from .log import Log
from .settings import Settings
from .steps import Steps
from .values import size_of, to_json

T = TypeVar("T")

MAX_VALUE_BYTES = 2**20
MAX_OUTPUT_BYTES = 16 * 2**20
MAX_OUTPUT_VALUES = 500_000
LONGEST_PROGRESS_MESSAGE = 1000


class BaseContext:
    """What plain and async handlers have alike. Once the attempt is over, every call but `log` raises `Stopped`."""

    def __init__(self, attempt: Attempt, steps: Steps, settings: Settings) -> None:
        self.id: str = attempt.job["id"]
        self.task: str = attempt.job["task"]
        self.tenant: str = attempt.job["tenant"]
        self.attempt: int = attempt.job["attempt"]
        """Counts every start, from 1."""
        self.traceparent: str | None = attempt.job.get("traceparent")
        self.uploads: dict[str, FileLink] = attempt.job.get("uploads") or {}
        self.log = Log(attempt)
        self._attempt = attempt
        self._steps = steps
        self._files = Files(attempt, steps, settings)
        self._output_values = 0
        self._output_bytes = 0

    @property
    def stopped(self) -> bool:
        """True after a cancel, a timeout, a lost lease, or the end of a shutdown's grace."""
        return self._attempt.stopped.is_set()

    def progress(self, done: SupportsFloat, total: SupportsFloat | None = None, message: str | None = None) -> None:
        """Shown while the attempt runs, and used for its `eta`."""
        self._steps.check()
        if not hasattr(done, "__float__") or not (total is None or hasattr(total, "__float__")):
            raise TaskError("handler_error", "ctx.progress takes numbers, as in ctx.progress(done=1, total=2).")
        # A NaN from 0 / 0 should not fail good work.
        if not math.isfinite(done):
            return
        progress: dict[str, object] = {"done": float(done)}
        if total is not None and math.isfinite(total):
            progress["total"] = float(total)
        if message is not None:
            progress["message"] = str(message)[:LONGEST_PROGRESS_MESSAGE]
        self._attempt.send("progress", progress=progress)

    def emit(self, value: object) -> None:
        """Adds a JSON value to the operation's output, which callers read as it comes."""
        self._steps.check()
        text = to_json(value, "A value of the output", MAX_VALUE_BYTES)
        # The gateway keeps these limits too. Here they bound what waits in memory through an outage.
        if self._output_values >= MAX_OUTPUT_VALUES or self._output_bytes + size_of(text) > MAX_OUTPUT_BYTES:
            cause = f"The output is past its limit of {MAX_OUTPUT_VALUES} values or 16 MB for one operation."
            raise TaskError("invalid_output", f"{cause} Emit less, or store the data with ctx.file.")
        self._output_values += 1
        self._output_bytes += size_of(text)
        step = self._steps.current()
        self._attempt.send("output", part={"value": text, "step": step.name} if step else {"value": text})


class Context(BaseContext):
    """The `ctx` of a plain handler. Any thread may use it."""

    def wait(self, seconds: float | None = None) -> bool:
        """Sleeps until the attempt is stopped or `seconds` have passed, and returns `stopped`."""
        return self._attempt.stopped.wait(seconds)

    def step(self, name: str, function: Callable[[], T]) -> T:
        """Runs `function`, and stores its value as JSON. This attempt and later ones get the stored value."""
        steps = self._steps
        if outcome := steps.look_up(name, function):
            return cast(T, steps.give(name, steps.note(name, outcome)))
        with steps.trying(name) as this:
            try:
                value = function()
            except Exception as error:
                stored = steps.store_error(this, error)
            else:
                if inspect.iscoroutine(value):
                    value.close()
                    cause = f'The function of step "{name}" is async, and its handler is not.'
                    raise self._attempt.fail("handler_error", f'{cause} Use "async def" and "await ctx.step(…)".')
                stored = steps.store_value(this, value)
            outcome = steps.note(name, stored.result())
        return cast(T, steps.give(name, outcome))

    def file(self, name: str, data: FileData, *, type: str | None = None) -> FileLink:
        """Stores a file, and returns a link to put in the result. The type defaults to the name's."""
        return self._files.store(name, data, type)

    def open(self, link: Mapping[str, Any] | str, *, start: int = 0, end: int | None = None) -> io.BufferedIOBase:
        """Opens any file link of this tenant, as a binary file. `end` is inclusive."""
        return self._files.open(link, start, end)
