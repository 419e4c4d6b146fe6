"""Writes values as the JSON that the server reads."""

import json

from .errors import RaincheckError


def dumps(value: object) -> str:
    """Compact, strict JSON. It is ASCII, so that a lone surrogate survives. Raises `invalid_input` for other values."""
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False, default=_refuse)
    except (TypeError, ValueError, RecursionError) as error:
        reason = str(error)
        if reason.startswith("Out of range float"):
            reason = "it holds NaN or an infinity. Use None or a string in its place"
        raise RaincheckError("invalid_input", f"The value cannot be written as JSON: {reason}.") from None


def _refuse(value: object) -> object:
    fix = "Call its tolist()" if hasattr(value, "tolist") else "Convert it to a dict, list, str, number, bool or None"
    raise TypeError(f"it holds a value of type {type(value).__name__}. {fix}")
