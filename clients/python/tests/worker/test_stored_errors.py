import json
import subprocess
import sys
import urllib.error

import pytest

from raincheck import TaskError
from raincheck.worker.stored_errors import describe, restore


class Declined(TaskError):
    def __init__(self, card):
        super().__init__("declined", f"Card {card} was declined.")
        self.card = card


class Wrapper(Exception):
    def __init__(self, response):
        self.response = response

    def __str__(self):
        return f"{self.response.__name__} failed"


def copy_of(error):
    return restore({"type": "exception", "message": "The step failed.", "thrown": describe(error)})


@pytest.mark.parametrize(
    ("error", "fields"),
    [
        (KeyError("id"), ["args"]),
        (FileNotFoundError(2, "No such file", "a.txt"), ["errno", "filename"]),
        (Declined(42), ["code", "message", "card"]),
        (subprocess.CalledProcessError(3, ["ls"], output=b"not JSON"), ["returncode", "cmd"]),
        (json.JSONDecodeError("Expecting value", "{", 1), ["pos"]),
        (urllib.error.URLError("refused"), ["reason"]),
        (UnicodeDecodeError("utf-8", b"\xff", 0, 1, "invalid start byte"), []),
        (Wrapper(sys), []),
    ],
)
def test_a_copy_has_the_class_the_text_and_the_plain_fields(error, fields):
    copy = copy_of(error)
    assert isinstance(copy, type(error))
    assert str(copy) == str(error)
    assert [getattr(copy, name) for name in fields] == [getattr(error, name) for name in fields]


def test_a_class_that_is_not_loaded_is_not_imported_and_its_base_stands_in():
    thrown = {"classes": ["this:Zen", "os:system", "builtins:ValueError"], "text": "x", "args": ["x"], "fields": {}}
    assert type(restore({"type": "exception", "thrown": json.dumps(thrown)})) is ValueError
    assert "this" not in sys.modules


def test_a_failure_from_another_language_is_still_a_task_error():
    copy = restore({"type": "error", "code": "no_stock", "message": "None left.", "thrown": "[1]"})
    assert (type(copy), copy.code, str(copy)) == (TaskError, "no_stock", "None left.")


def test_a_large_error_fits_the_protocol():
    error = ValueError("😀" * 100_000)
    vars(error).update({f"field{number}": "x" * 1000 for number in range(500)})
    assert len(describe(error)) < 64_000
