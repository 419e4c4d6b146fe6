"""The body of a submit, which may have to be sent more than once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from .._http import Body
from .._json import dumps
from ..errors import RaincheckError

PIECE_BYTES = 256 * 1024


class SubmitBody(Protocol):
    headers: dict[str, str]
    can_repeat: bool
    """False once a source that cannot be rewound has been read from."""

    def content(self) -> Body:
        """The body from its start."""


class Json:
    def __init__(self, value: object) -> None:
        self.headers = {"Content-Type": "application/json"}
        self.can_repeat = True
        self._bytes = dumps(value).encode()

    def content(self) -> bytes:
        return self._bytes


class JsonLines:
    def __init__(self, inputs: Iterable[object]) -> None:
        if isinstance(inputs, str | bytes | Mapping):
            raise TypeError(f"A batch takes a list or an iterator of inputs, not a {type(inputs).__name__}.")
        self.headers = {"Content-Type": "application/x-ndjson"}
        self.can_repeat = True
        self._inputs = inputs

    def content(self) -> Iterator[bytes]:
        self.can_repeat = isinstance(self._inputs, Sequence)
        piece = bytearray()
        for index, input in enumerate(self._inputs):
            try:
                piece += f"{dumps(input)}\n".encode()
            except RaincheckError as error:
                raise RaincheckError(error.code, f"The input at index {index} is invalid. {error}") from None
            if len(piece) >= PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
        yield bytes(piece)
