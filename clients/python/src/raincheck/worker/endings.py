"""Puts what a handler or a step's function raised in the protocol's terms."""

import builtins
import traceback

from .channel import Json
from .errors import RetryLater, TaskError

LONGEST_DETAIL = 8000
_GROUP = getattr(builtins, "BaseExceptionGroup", ())


def ending_of(error: BaseException) -> Json:
    if isinstance(error, RetryLater):
        return {"type": "retry-later", **error._wait}
    # A subclass may have skipped TaskError's constructor.
    if isinstance(error, TaskError) and {"code", "message"} <= set(dir(error)):
        return {
            "type": "error",
            "code": str(error.code),
            "message": str(error.message)[:LONGEST_DETAIL],
            "retry": bool(getattr(error, "retry", False)),
            "detail": detail_of(error) if error.__cause__ else None,
        }
    return {"type": "exception", "detail": detail_of(error)}


def detail_of(error: BaseException) -> str:
    """The error's own line comes first, as in a JavaScript stack, since lists of dead letters show only the start."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    summary = "".join(traceback.format_exception_only(error))[: LONGEST_DETAIL // 4]
    trace = "".join(traceback.format_exception(type(error), error, frames))
    return summary + trace[len(summary) - LONGEST_DETAIL :].rstrip()


def members_of(error: BaseException) -> list[BaseException]:
    """What an exception group holds, or else nothing."""
    return list(getattr(error, "exceptions", ())) if isinstance(error, _GROUP) else []


def unwrap(error: BaseException) -> BaseException:
    """A `TaskGroup` wraps what its tasks raise. Its first error decides, as with `gather`."""
    while members := members_of(error):
        error = members[0]
    return error
