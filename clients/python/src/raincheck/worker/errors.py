"""What a handler raises, and what is raised in it."""

import math
import time
from datetime import datetime

from .durations import LONGEST, Duration, to_seconds


class TaskError(Exception):
    """Fails the operation, whose caller reads `code` and `message`. With `retry`, it uses up the retries first."""

    def __init__(self, code: str, message: str, retry: bool = False) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.retry = retry

    def __str__(self) -> str:
        return str(self.message)


class RetryLater(Exception):
    """Runs the handler, or the step that raises it, again after a duration or at a time. It costs no retry."""

    def __init__(self, when: Duration | datetime) -> None:
        super().__init__(when)
        try:
            self._wait = _wait_until(when) if isinstance(when, datetime) else _wait_for(when)
        except ValueError as error:
            raise TaskError("handler_error", str(error)) from None


class Stopped(BaseException):
    """Leaves a handler whose attempt is over. Let it pass: whatever the handler gives afterwards is ignored.

    Like `KeyboardInterrupt`, it is not caught by `except Exception`.
    """


def _wait_for(duration: Duration) -> dict[str, int]:
    return {"delayMs": math.ceil(to_seconds(duration, "RetryLater") * 1000)}


def _wait_until(when: datetime) -> dict[str, int]:
    if when.utcoffset() is None or when.timestamp() > time.time() + LONGEST:
        example = "datetime.now(timezone.utc) + timedelta(hours=1)"
        raise ValueError(f"RetryLater needs a datetime with a time zone, within 100 years, such as {example}.")
    return {"at": max(0, math.ceil(when.timestamp() * 1000))}
