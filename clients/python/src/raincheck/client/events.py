"""Reads an operation's server-sent events."""

import json
from collections.abc import Iterable, Iterator

from .wire import Operation


def operations_in(lines: Iterable[bytes]) -> Iterator[Operation]:
    """The operation in each complete `status` or `progress` event. The server writes an event's data as one line."""
    fields: dict[bytes, bytes] = {}
    for line in lines:
        if line in (b"\n", b"\r\n"):
            if fields.get(b"event") in (b"status", b"progress"):
                yield json.loads(fields[b"data"])
            fields = {}
        else:
            name, _, value = line.partition(b":")
            fields[name] = value.strip()
