"""`Worker`: takes attempts from a gateway, and runs their handlers in this process."""

import inspect
import multiprocessing
import os
import threading
from collections.abc import Callable
from typing import TypeVar

from .._http import DEFAULT_URL, Transport
from ..errors import RaincheckError
from .channel import FINISH, HAND_BACK
from .durations import Duration, to_seconds
from .handlers import Handler
from .host import Host
from .launch import is_script
from .log import log_to_stderr_by_default
from .settings import Settings

H = TypeVar("H", bound=Handler)

SHORTEST_LEASE = 0.3
MOST_CONCURRENCY = 1000


class Worker:
    """`url` defaults to RAINCHECK_WORKER_URL or RAINCHECK_URL, and `key` to the first in RAINCHECK_WORKER_KEY.

    `lease` is how long a silent machine keeps its attempts, and `grace` how long a shutdown waits for them.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        concurrency: int = 1,
        lease: Duration = 10,
        grace: Duration = 25,
    ) -> None:
        url = url or os.environ.get("RAINCHECK_WORKER_URL") or os.environ.get("RAINCHECK_URL") or DEFAULT_URL
        keys = os.environ.get("RAINCHECK_WORKER_KEY", "") if key is None else key
        self._key = next(filter(None, map(str.strip, keys.split(","))), None)
        self._url = Transport(url, self._key).url
        self._concurrency = concurrency
        self._lease = to_seconds(lease, "lease")
        self._grace = to_seconds(grace, "grace")
        if not isinstance(concurrency, int) or not 1 <= concurrency <= MOST_CONCURRENCY:
            raise ValueError(f"concurrency needs a whole number from 1 to {MOST_CONCURRENCY}, not {concurrency!r}.")
        if self._lease < SHORTEST_LEASE:
            raise ValueError(f"lease needs at least {SHORTEST_LEASE} seconds, not {lease!r}.")
        self._handlers: dict[str, Handler] = {}
        self._host: Host | None = None
        self._is_running = threading.Lock()
        self._is_stopping = False

    def task(self, name: str) -> Callable[[H], H]:
        """`@worker.task("name")` makes a plain or async function of `(input, ctx)` the handler of that task."""
        if not isinstance(name, str) or not name:
            raise TypeError('Give the name of the task, as in @worker.task("infer").')

        def register(handler: H) -> H:
            if self._is_running.locked():
                raise RuntimeError(f'The worker is running already. Give it the task "{name}" before run().')
            if name in self._handlers:
                raise ValueError(f'The task "{name}" has a handler already. Give each task one.')
            _check_handler(name, handler)
            self._handlers[name] = handler
            return handler

        return register

    def run(self) -> None:
        """Works until `stop()`, or on the main thread until SIGTERM or Ctrl-C. It waits for a gateway that is down.

        Raises `RaincheckError` if the gateway refuses the key, or has none of the tasks.
        """
        if os.name != "posix":
            raise RaincheckError("unavailable", "A Worker needs Linux or macOS. On Windows, run it in WSL.")
        if getattr(multiprocessing.current_process(), "_inheriting", False):
            # multiprocessing sets this while a new process imports the main script. An error here would only make
            # a Pool start another, for ever, whereas a return lets the process do what it was started for.
            return
        if not self._handlers:
            raise RuntimeError('The worker has no tasks. Put @worker.task("name") on a function before run().')
        if not self._is_running.acquire(blocking=False):
            raise RuntimeError("The worker is running already. To run more at once, raise its concurrency.")
        try:
            log_to_stderr_by_default()
            self._host = Host(self._settings(), dict(self._handlers))
            if self._is_stopping:
                self.stop()
            self._host.run()
        finally:
            self._host = None
            self._is_stopping = False
            self._is_running.release()

    def stop(self, *, now: bool = False) -> None:
        """Has `run()` claim no more, finish its attempts within the grace, and return. With `now`, it hands them back.

        It returns at once, and any thread, handler or signal handler may call it, even before `run()` has begun.
        """
        self._is_stopping = True
        if host := self._host:
            host.supervisor.request_shutdown(HAND_BACK if now else FINISH)

    def _settings(self) -> Settings:
        is_main = threading.current_thread() is threading.main_thread()
        return Settings(
            url=self._url,
            key=self._key,
            tasks=list(self._handlers),
            concurrency=self._concurrency,
            lease=self._lease,
            grace=self._grace,
            pid=os.getpid(),
            owns_process=is_main and is_script(),
            handles_signals=is_main,
        )


def _check_handler(name: str, handler: Handler) -> None:
    if inspect.isgeneratorfunction(handler) or inspect.isasyncgenfunction(handler):
        raise TypeError(f'The handler of "{name}" is a generator. Send values with ctx.emit, and return the result.')
    try:
        inspect.signature(handler, follow_wrapped=False).bind("input", "ctx")
    except TypeError:
        raise TypeError(f'The handler of "{name}" must be a function of two arguments: (input, ctx).') from None
