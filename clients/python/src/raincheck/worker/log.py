"""`ctx.log`, and the worker's own log."""

import contextlib
import json
import logging
import sys
import time
from typing import Any

from .attempt import Attempt
from .endings import detail_of

logger = logging.getLogger("raincheck")

LONGEST_MESSAGE = 2000
LONGEST_FIELDS = 4000
MOST_CUT_FIELDS = 20
LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}


class Log:
    """`ctx.log("Sent.", to=address)` is `ctx.log.info`. Lines are stored, and logged too. No call raises."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def debug(self, message: object, /, **fields: Any) -> None:
        if logger.isEnabledFor(logging.DEBUG):
            self._write("debug", message, fields)

    def info(self, message: object, /, **fields: Any) -> None:
        self._write("info", message, fields)

    def warning(self, message: object, /, **fields: Any) -> None:
        self._write("warn", message, fields)

    def error(self, message: object, /, **fields: Any) -> None:
        self._write("error", message, fields)

    def exception(self, message: object, /, **fields: Any) -> None:
        """An error, with the traceback of the exception that is being handled."""
        self._write("error", message, {"err": sys.exc_info()[1], **fields})

    __call__ = info
    warn = warning

    def _write(self, level: str, message: object, fields: dict[str, Any]) -> None:
        text = _text_of(message)[:LONGEST_MESSAGE]
        encoded = _encode(fields) if fields else None
        line = {"level": level, "message": text, "fields": encoded, "time": round(time.time() * 1000)}
        self._attempt.send("logs", part=line)
        log_about(self._attempt, level, f"{text} {encoded}" if encoded else text)


def log_about(attempt: Attempt, level: str, text: str) -> None:
    """The record's `raincheck` attribute says which attempt it is about, for a structured formatter."""
    about = {name: attempt.job[name] for name in ("task", "id", "attempt", "tenant")}
    logger.log(LEVELS[level], "%s %s: %s", about["task"], about["id"], text, extra={"raincheck": about})


def log_to_stderr_by_default() -> None:
    """Unless the program has set up logging, lines below a warning would be shown nowhere."""
    if logger.hasHandlers():
        return
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    # A library may set up the root logger later, which would show each line twice.
    handler.addFilter(lambda _: not logging.getLogger().handlers)
    logger.addHandler(handler)
    logger.setLevel(logger.level or logging.INFO)


def _encode(fields: dict[str, Any]) -> str:
    if whole := _fitting(fields, LONGEST_FIELDS):
        return whole
    kept = list(fields.items())[:MOST_CUT_FIELDS]
    share = LONGEST_FIELDS // len(kept)
    cut = {name[:100]: value if _fitting(value, share) else _text_of(value)[:share] for name, value in kept}
    return json.dumps(cut, default=_text_of)


def _fitting(value: object, room: int) -> str | None:
    with contextlib.suppress(TypeError, ValueError, RecursionError):
        text = json.dumps(value, allow_nan=False, default=_text_of)
        if len(text) <= room:
            return text
    return None


def _text_of(value: object) -> str:
    try:
        return detail_of(value) if isinstance(value, BaseException) else str(value)
    except Exception:
        return f"<{type(value).__name__}>"
