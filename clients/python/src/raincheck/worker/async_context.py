"""The `ctx` of an async handler. Whatever would block the loop runs in a thread."""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar, overload

from ..client import FileLink
from .async_file import AsyncFile
from .attempt import Attempt
from .context import BaseContext
from .files import FileData, new_spool, to_bytes
from .settings import Settings
from .steps import Steps, Try

T = TypeVar("T")

MOST_THREADS = 32


class AsyncContext(BaseContext):
    """When the attempt is stopped, the handler's task is canceled."""

    def __init__(self, attempt: Attempt, steps: Steps, settings: Settings) -> None:
        super().__init__(attempt, steps, settings)
        self._unawaited: dict[object, tuple[str, Coroutine[Any, Any, Any], Try | None]] = {}
        self._threads: set[Future[Any]] = set()
        self._free_threads = asyncio.Semaphore(MOST_THREADS)
        self._is_idle = asyncio.Event()
        self._step_tasks: set[asyncio.Task[Any] | None] = set()

    @overload
    def step(self, name: str, function: Callable[[], Awaitable[T]]) -> Coroutine[Any, Any, T]: ...
    @overload
    def step(self, name: str, function: Callable[[], T]) -> Coroutine[Any, Any, T]: ...
    def step(self, name: str, function: Callable[[], Any]) -> Coroutine[Any, Any, Any]:
        """Runs `function`, and stores its value as JSON. This attempt and later ones get the stored value.

        A function that is not `async` is called in a thread. If it returns an awaitable, that is awaited on the loop.
        """
        return self._must_await(f'ctx.step("{name}", …)', lambda: self._step(name, function))

    def file(
        self, name: str, data: FileData | AsyncIterable[bytes] | AsyncIterable[str], *, type: str | None = None
    ) -> Coroutine[Any, Any, FileLink]:
        """Stores a file, and gives a link to put in the result. The type defaults to the name's."""
        return self._must_await(f'ctx.file("{name}", …)', lambda: self._file(name, data, type))

    def open(
        self, link: Mapping[str, Any] | str, *, start: int = 0, end: int | None = None
    ) -> Coroutine[Any, Any, AsyncFile]:
        """Opens any file link of this tenant. `end` is inclusive."""

        async def open() -> AsyncFile:
            return AsyncFile(await self._in_thread(lambda: self._files.open(link, start, end)), self._in_thread)

        return self._must_await("ctx.open(…)", open)

    async def _step(self, name: str, function: Callable[[], Any]) -> Any:
        steps = self._steps
        stored = steps.look_up(name, function)
        outcome = steps.note(name, stored) if stored else await self._try(name, function)
        if outcome["type"] == "wait":
            # Leaving the handler may cancel the steps beside this one, as a TaskGroup does, so they finish first.
            await self._until_idle()
        return steps.give(name, outcome)

    async def _try(self, name: str, function: Callable[[], Any]) -> dict[str, Any]:
        steps = self._steps
        task = asyncio.current_task()
        self._step_tasks.add(task)
        try:
            with steps.trying(name) as this:
                try:
                    value = function() if inspect.iscoroutinefunction(function) else await self._in_thread(function)
                    if inspect.isawaitable(value):
                        value = await value
                except Exception as error:
                    stored = steps.store_error(this, error)
                else:
                    await self._refuse_unawaited(this)
                    stored = steps.store_value(this, value)
                return steps.note(name, await asyncio.wrap_future(stored))
        finally:
            self._step_tasks.discard(task)
            if not steps.running:
                self._is_idle.set()

    async def _file(self, name: str, data: Any, type: str | None) -> FileLink:
        if not isinstance(data, AsyncIterable):
            return await self._in_thread(lambda: self._files.store(name, data, type))
        with new_spool() as spool:
            async for piece in data:
                self._steps.check()
                spool.write(to_bytes(piece))
                self._files.check_size(name, spool.tell())
            spool.seek(0)
            return await self._in_thread(lambda: self._files.store(name, spool, type))

    async def _in_thread(self, function: Callable[[], T]) -> T:
        """Unlike `asyncio.to_thread`, this thread can be interrupted, and does not hold up the process's exit."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(self._attempt.interrupter.call(function))
            except StopIteration as error:
                # An asyncio future refuses this one, and would never resolve.
                future.set_exception(RuntimeError(f"The function raised {error!r}."))
            except BaseException as error:
                future.set_exception(error)

        async with self._free_threads:
            threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
            self._threads.add(future)
            future.add_done_callback(self._threads.discard)
            return await asyncio.wrap_future(future)

    def _must_await(self, call: str, begin: Callable[[], Awaitable[T]]) -> Coroutine[Any, Any, T]:
        async def run() -> T:
            self._unawaited.pop(begin, None)
            return await begin()

        coroutine = run()
        self._unawaited[begin] = (call, coroutine, self._steps.current())
        return coroutine

    async def _refuse_unawaited(self, step: Try | None) -> None:
        """Fails the attempt if a call that was made in `step`, or else outside steps, has not begun."""
        calls = [each for each in list(self._unawaited.values()) if each[2] is step]
        if calls:
            await asyncio.sleep(0)
        # One whose task was canceled before it began is closed.
        forgotten = [(call, each) for call, each, _ in calls if inspect.getcoroutinestate(each) == inspect.CORO_CREATED]
        for _, coroutine in forgotten:
            coroutine.close()
        if forgotten:
            call = forgotten[0][0]
            raise self._attempt.fail("handler_error", f'{call} was never awaited. Write "await {call}".')

    def _cancel(self, handler: "asyncio.Task[Any]") -> None:
        """A step may be in a task that the handler does not await, or may have outlasted it."""
        for task in filter(None, {handler, *self._step_tasks}):
            task.cancel()

    async def _until_idle(self) -> None:
        # Tasks that have been made, but have not begun, get their turn first.
        await asyncio.sleep(0)
        while self._steps.running:
            self._is_idle.clear()
            await self._is_idle.wait()

    async def _until_threads_end(self) -> None:
        for future in list(self._threads):
            with contextlib.suppress(BaseException):
                await asyncio.wrap_future(future)
