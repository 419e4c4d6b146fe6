"""Reads a length of time."""

import re
from datetime import timedelta

Duration = float | str | timedelta
"""Seconds, or text with a unit, such as `"30s"`."""

LONGEST = 100 * 365 * 86400.0
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def to_seconds(duration: Duration, name: str) -> float:
    """Raises `ValueError`, in which `name` says what was given the duration."""
    seconds: object = duration
    if isinstance(duration, timedelta):
        seconds = duration.total_seconds()
    elif isinstance(duration, str) and (match := re.fullmatch(r"(\d*\.?\d+) *(ms|[smhdw])", duration.strip())):
        seconds = float(match[1]) * _UNITS[match[2]]
    if isinstance(seconds, int | float) and not isinstance(seconds, bool) and 0 <= seconds <= LONGEST:
        return float(seconds)
    forms = 'a number of seconds, a timedelta, or text such as "500ms", "30s", "10m", "2h" or "7d"'
    raise ValueError(f"{name} needs from 0 to 100 years, as {forms}, not {duration!r}.")
