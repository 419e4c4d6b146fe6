"""Stores a step's exception as JSON, and makes a copy from that.

A copy's class is found by name among those that are loaded already. Nothing is imported or unpickled, and no
constructor of the user's is called.
"""

import contextlib
import json
from typing import Any

from .._json import dumps
from ..errors import RaincheckError
from .channel import Json
from .errors import TaskError

_ROOM = 30_000
_LONGEST_TEXT = 1000
"""In characters, of up to 12 bytes each. With the text twice and the room, a copy is under the protocol's 64 kB."""
_SLOTS = ("errno", "strerror", "filename", "filename2")


class StepTraceback(Exception):
    """The `__cause__` of a copy, which shows where the original was raised."""


def describe(error: BaseException) -> str:
    room = _ROOM

    def fits(value: object) -> bool:
        nonlocal room
        with contextlib.suppress(RaincheckError):
            size = len(dumps(value))
            if size <= room:
                room -= size
                return True
        return False

    text = _text_of(error)[:_LONGEST_TEXT]
    slots = {name: getattr(error, name) for name in _SLOTS if isinstance(error, OSError) and getattr(error, name)}
    fields = {**slots, **vars(error)}
    return dumps(
        {
            "classes": [_name_of(each) for each in type(error).__mro__ if issubclass(each, Exception)],
            "text": text,
            "fields": {name: value for name, value in fields.items() if fits([name, value])},
            "args": error.args if fits(error.args) else [text],
        }
    )


def restore(outcome: Json) -> Exception:
    """A copy of the nearest class that can be made. A worker in another language may have stored the failure."""
    copy: Exception | None = None
    with contextlib.suppress(ValueError, KeyError, TypeError):
        thrown = json.loads(outcome["thrown"])
        loaded = _loaded_classes()
        copies = (_copy(loaded[name], thrown) for name in thrown["classes"] if name in loaded)
        copy = next((each for each in copies if each is not None), None)
    if copy is None:
        is_ours = outcome["type"] == "error"
        copy = TaskError(outcome["code"], outcome["message"]) if is_ours else Exception(outcome["message"])
    if outcome.get("detail"):
        copy.__cause__ = StepTraceback(outcome["detail"])
    return copy


def _copy(kind: type[Exception], thrown: Json) -> Exception | None:
    with contextlib.suppress(Exception):
        copy = _fill(kind, thrown)
        if _text_of(copy)[:_LONGEST_TEXT] == thrown["text"]:
            return copy
        # Its text came from something that JSON could not hold.
        members = {"__module__": kind.__module__, "__qualname__": kind.__qualname__, "_is_copy": True}
        return _fill(type(kind.__name__, (kind,), {**members, "__str__": lambda _: thrown["text"]}), thrown)
    return None


def _fill(kind: type[Exception], thrown: Json) -> Exception:
    built_in: Any = next(each for each in kind.__mro__ if each.__module__ == "builtins")
    copy: Exception = built_in.__new__(kind)
    copy.args = tuple(thrown["args"])
    for name, value in thrown["fields"].items():
        if name in _SLOTS and isinstance(copy, OSError):
            setattr(copy, name, value)
        else:
            vars(copy)[name] = value
    return copy


def _loaded_classes() -> dict[str, type[Exception]]:
    """Of classes with one name, as when a function defines one at each call, the latest wins."""
    classes = [Exception]
    for each in classes:
        classes += type.__subclasses__(each)
    return {_name_of(each): each for each in classes if "_is_copy" not in vars(each)}


def _name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return type(error).__name__
