"""Writes a handler's results, steps' values and output as JSON."""

from .._json import dumps
from ..errors import RaincheckError
from .errors import TaskError


def to_json(value: object, subject: str, limit: int) -> str:
    """Raises a `TaskError` whose message begins with `subject`, such as "The result"."""
    try:
        text = dumps(value)
    except RaincheckError as error:
        raise TaskError("invalid_output", subject + error.message.removeprefix("The value")) from None
    if size_of(text) > limit:
        cause = f"{subject} is at least {size_of(text)} bytes of JSON, past the limit of {limit}."
        raise TaskError("invalid_output", f"{cause} Store large data with ctx.file, and give its link instead.")
    return text


def size_of(text: str) -> int:
    """No more than the gateway will count. It stores UTF-8, in which an escape's six bytes may be only two."""
    return len(text) - 4 * text.count("\\u")
