"""A submit's options, and the headers that carry them. The server validates their values."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TypedDict

from ..errors import RaincheckError


class SubmitOptions(TypedDict, total=False):
    idempotency_key: str | None
    """Random unless given."""
    delay: float | timedelta | str | None
    """Seconds, or text with a unit, such as "10m"."""
    at: datetime | str | None
    """When to start, with its time zone. One that is past means now."""
    tags: Sequence[str] | None
    priority: int | None
    callback: str | None
    sender: str | None
    sequence: int | None


def submit_headers(options: SubmitOptions) -> dict[str, str | None]:
    known = SubmitOptions.__annotations__
    if unknown := options.keys() - known.keys():
        raise TypeError(f'A submit has no option "{min(unknown)}". Choose from: {", ".join(known)}.')
    headers = {
        "Idempotency-Key": _name(options.get("idempotency_key")),
        "Raincheck-Delay": _duration(options.get("delay")),
        "Raincheck-At": _time(options.get("at")),
        "Raincheck-Tags": _tags(options.get("tags")),
        "Raincheck-Priority": options.get("priority"),
        "Raincheck-Callback": options.get("callback"),
        "Raincheck-Sender": _name(options.get("sender")),
        "Raincheck-Sequence": options.get("sequence"),
    }
    return {name: str(value) for name, value in headers.items() if value is not None}


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _name(name: object) -> str | None:
    """HTTP trims a header's value and the server unquotes it, so without quotes different names could collide."""
    if name is None:
        return None
    return quoted(str(name)) if re.search(r'^[" ]| $', str(name)) else str(name)


def _duration(duration: float | timedelta | str | None) -> str | None:
    if duration is None or isinstance(duration, str):
        return duration
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return f"{seconds * 1000:.0f}ms"


def _time(time: datetime | str | None) -> str | None:
    if not isinstance(time, datetime):
        return time
    if time.utcoffset() is None:
        raise RaincheckError("invalid_input", '"at" has no time zone. For local time, call its astimezone().')
    return time.isoformat()


def _tags(tags: Sequence[str] | None) -> str | None:
    if isinstance(tags, str):
        raise TypeError('"tags" must be a list of strings, not one string.')
    return ",".join(quoted(tag) for tag in tags or ()) or None
