"""Where handlers run: threads that last as long as `run()`, and one event loop."""

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine
from typing import Any


class Threads:
    """The supervisor never has more attempts under way than there are threads, so a job does not wait for one."""

    def __init__(self, count: int) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        # Each job starts with the context variables that were set before run(), and leaves none behind.
        self._context = contextvars.copy_context()
        for number in range(count):
            threading.Thread(target=self.serve, name=f"raincheck-handler-{number}", daemon=True).start()

    def submit(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)

    def serve(self) -> None:
        """Runs jobs on the calling thread until `close`."""
        while job := self._jobs.get():
            self._context.copy().run(job)
        self._jobs.put(None)

    def close(self) -> None:
        self._jobs.put(None)


class Loop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._context = contextvars.copy_context()
        self._tasks: set[asyncio.Task[None]] = set()
        threading.Thread(target=self._serve, name="raincheck-loop", daemon=True).start()

    def submit(self, job: Coroutine[Any, Any, None]) -> None:
        def start() -> None:
            task = self._loop.create_task(job)
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

        self.call(start)

    def call(self, function: Callable[[], None]) -> None:
        self._loop.call_soon_threadsafe(function, context=self._context)

    def close(self) -> None:
        self.call(self._loop.stop)

    def _serve(self) -> None:
        while True:
            # asyncio lets these out of the loop when a task raises them. Whoever awaits that task gets them too.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                self._loop.run_forever()
                break
        left = asyncio.all_tasks(self._loop)
        for task in left:
            task.cancel()
        if left:
            self._loop.run_until_complete(asyncio.wait(left))
        self._loop.close()
