"""What `await ctx.open(link)` gives."""

import io
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from .files import CHUNK


class AsyncFile:
    """`await file.read()` gives its bytes, and `async for` its lines. Close it, or use `async with`."""

    def __init__(self, file: io.BufferedIOBase, in_thread: Callable[[Callable[[], Any]], Awaitable[Any]]) -> None:
        self._file = file
        self._in_thread = in_thread

    async def read(self, size: int = -1) -> bytes:
        data: bytes = await self._in_thread(lambda: self._file.read(size))
        return data

    async def close(self) -> None:
        # It waits for a read that was canceled, and is still in its thread.
        await self._in_thread(self._file.close)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while lines := await self._in_thread(lambda: self._file.readlines(CHUNK)):
            for line in lines:
                yield line

    async def __aenter__(self) -> "AsyncFile":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
