import contextlib
import inspect
import itertools
import threading
from pathlib import Path

import pytest

import raincheck
from raincheck._http import Transport

KEY = "a-key-for-the-workers-of-these-tests"


class Site:
    """A gateway whose tasks are all remote."""

    key = KEY

    def __init__(self, gateway):
        self.gateway = gateway
        self.url = gateway.url
        self.client = raincheck.Client(gateway.url)
        self._numbers = itertools.count()

    def new_task(self, kind="plain"):
        return f"{kind}.{next(self._numbers)}"

    def get(self, handle, part):
        return Transport(self.url).request("GET", f"/v1/operations/{handle.id}/{part}")[part]

    @contextlib.contextmanager
    def working(self, handler, kind="plain", url=None, **options):
        """Runs a worker in a thread of this process, and gives a function that submits to it."""
        name = self.new_task(kind)
        worker = raincheck.Worker(url or self.url, KEY, **options)
        worker.task(name)(handler)
        thread = threading.Thread(target=worker.run)
        thread.start()
        try:
            yield lambda input=None: self.client.submit(name, input)
        finally:
            worker.stop(now=True)
            thread.join()


@pytest.fixture(scope="session")
def site(start_gateway):
    tasks = Path(__file__).with_name("tasks.ts")
    return Site(start_gateway(tasks, env={"RAINCHECK_WORKER_KEY": KEY}, args=["--workers", "0", "--poll-limit", "0"]))


@pytest.fixture(scope="session")
def call(site):
    """`call(handler)` submits an operation that `handler(ctx)` runs, and gives its handle."""
    handlers = []
    worker = raincheck.Worker(site.url, KEY, concurrency=4)
    plain, on_loop = site.new_task(), site.new_task()
    worker.task(plain)(lambda index, ctx: handlers[index](ctx))

    @worker.task(on_loop)
    async def _(index, ctx):
        return await handlers[index](ctx)

    def submit(handler):
        handlers.append(handler)
        return site.client.submit(on_loop if inspect.iscoroutinefunction(handler) else plain, len(handlers) - 1)

    thread = threading.Thread(target=worker.run)
    thread.start()
    yield submit
    worker.stop(now=True)
    thread.join()
