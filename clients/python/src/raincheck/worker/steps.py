"""An attempt's steps: which are stored, which are running, and what each outcome gives the handler."""

import contextlib
import contextvars
import json
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from .attempt import Attempt
from .channel import Json
from .endings import ending_of, members_of, unwrap
from .errors import Stopped, TaskError
from .log import log_about
from .stored_errors import describe, restore
from .values import size_of, to_json

MAX_STEPS = 10_000
MAX_STORED_BYTES = 64 * 2**20
MAX_NAME_LENGTH = 255


@dataclass(eq=False)
class Try:
    """One run of a step's function."""

    name: str
    started_at: float = field(default_factory=time.monotonic)
    files: list[Json] = field(default_factory=list)


current_try: contextvars.ContextVar[Try | None] = contextvars.ContextVar("raincheck_step")
"""`None` in a handler outside its steps. Unset in a thread that the handler started."""


class Steps:
    def __init__(self, attempt: Attempt) -> None:
        self.running: list[Try] = []
        self.waiting: list[str] = []
        self.files: list[Json] = []
        """The links of all that the attempt has made, in steps or not."""
        self._attempt = attempt
        self._stored: dict[str, Json] = {step["name"]: step["outcome"] for step in attempt.job.pop("steps")}
        self._count = len(self._stored)
        self._bytes = sum(len(outcome.get("value") or "") for outcome in self._stored.values())
        self._called: set[str] = set()
        self._failures: list[tuple[BaseException, str, int]] = []
        self._is_left = False
        self._changed = threading.Condition()

    def current(self) -> Try | None:
        """Code in a thread that the handler started is taken to serve the running step, if there is just one."""
        running = list(self.running)
        found = current_try.get(running[0] if len(running) == 1 else None)
        return found if found in running else None

    def check(self) -> None:
        """Raises `Stopped` if the attempt is over. A step that is running beside one that waits may go on."""
        self._attempt.check()
        if self._is_left and not self.current():
            raise self._leave()

    def look_up(self, name: str, function: object) -> Json | None:
        """The step's stored outcome, if it has one."""
        self.check()
        with self._changed:
            self._refuse_misuse(name, function)
            self._called.add(name)
            outcome = self._stored.pop(name, None)
            self._count += outcome is None
        if outcome is None and self._count > MAX_STEPS:
            cause = f'Step "{name}" is past the limit of {MAX_STEPS} steps in one operation.'
            raise self._attempt.fail("too_many_steps", f"{cause} Do more in each step, or submit another operation.")
        if outcome:
            self._attempt.send("output", part={"replayed": name})
        return outcome

    @contextlib.contextmanager
    def trying(self, name: str) -> Iterator[Try]:
        this = Try(name)
        token = current_try.set(this)
        try:
            self.running.append(this)
            yield this
        finally:
            with self._changed:
                self.running.remove(this)
                self._changed.notify_all()
            current_try.reset(token)

    def store_value(self, this: Try, value: object) -> "Future[Json]":
        try:
            text = to_json(value, f'The value of step "{this.name}"', MAX_STORED_BYTES)
        except TaskError as error:
            raise self._attempt.fail(error.code, error.message) from None
        with self._changed:
            self._bytes += size_of(text)
        if self._bytes > MAX_STORED_BYTES:
            cause = f'Step "{this.name}" takes the operation past its limit of 64 MB of stored values.'
            raise self._attempt.fail("invalid_output", f"{cause} Store large data with ctx.file, and return the link.")
        this.files += [link for link in self.files if link["url"] in text and link not in this.files]
        return self._store(this, {"type": "result", "value": text})

    def store_error(self, this: Try, error: Exception) -> "Future[Json]":
        cause = unwrap(error)
        outcome = ending_of(cause)
        if outcome["type"] != "retry-later" and not self._attempt.stopped.is_set():
            log_about(self._attempt, "warn", f'Step "{this.name}" failed: {outcome["detail"] or outcome["message"]}')
        return self._store(this, {**outcome, "thrown": describe(cause)})

    def give(self, name: str, outcome: Json) -> Any:
        """Returns or raises the same thing for an outcome, whether it is new or replayed."""
        self._attempt.check()
        if outcome["type"] == "result":
            return json.loads(outcome["value"])
        if outcome["type"] == "wait":
            self._is_left = True
            raise self._leave()
        error = restore(outcome)
        self._failures.append((error, name, len(self._called)))
        raise error

    def note(self, name: str, outcome: Json) -> Json:
        """A wait decides how the attempt ends, even if the handler is never given it."""
        if outcome["type"] == "wait":
            self.waiting.append(name)
        return outcome

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.running)

    def ending_of(self, error: BaseException) -> Json:
        """How the attempt ends when the handler has raised `error`."""
        first = unwrap(error)
        step = next((name for failure, name, _ in self._failures if failure is first), None)
        ending = ending_of(first) if step is None else {"type": "step-error", "step": step}
        causes = [error]
        for each in causes:
            if len(causes) < 100:
                causes += [*members_of(each), *([] if each.__cause__ is None else [each.__cause__])]
        blame = [
            name
            for failure, name, calls in self._failures
            if calls == len(self._called) or any(failure is cause for cause in causes)
        ]
        return {**ending, "blame": blame}

    def _store(self, this: Try, outcome: Json) -> "Future[Json]":
        took_ms = round((time.monotonic() - this.started_at) * 1000)
        return self._attempt.store_step({"name": this.name, "outcome": outcome, "tookMs": took_ms, "files": this.files})

    def _leave(self) -> Stopped:
        return Stopped(f'Step "{self.waiting[0]}" will be tried again later, when the handler runs again from the top.')

    def _refuse_misuse(self, name: object, function: object) -> None:
        fail = self._attempt.fail
        if not isinstance(name, str) or not 0 < _utf16_length(name) <= MAX_NAME_LENGTH:
            raise fail(
                "handler_error", f"A step's name is text of 1 to {MAX_NAME_LENGTH} characters, not {name!r:.80}."
            )
        if not callable(function):
            fix = "as in ctx.step(name, lambda: …). Do not call it yourself."
            raise fail("handler_error", f'Step "{name}" needs a function, {fix}')
        if (outer := current_try.get(None)) and outer in self.running:
            cause = f'Step "{name}" was called inside step "{outer.name}", and steps cannot nest.'
            raise fail("handler_error", f"{cause} Move it out.")
        if name in self._called:
            cause = f'The step name "{name}" was used twice in one attempt.'
            raise fail("duplicate_step", f'{cause} Add an index, as in f"{name} {{index}}".')


def _utf16_length(text: str) -> int:
    """As the gateway counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
