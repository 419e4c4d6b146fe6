"""Calls a handler and, once it and its steps have stopped, says how its attempt ended."""

import asyncio
import contextlib
import inspect
import json
from collections.abc import Callable
from typing import Any

from .async_context import AsyncContext
from .attempt import Attempt
from .channel import Json
from .context import Context
from .errors import TaskError
from .settings import Settings
from .steps import Steps, current_try
from .values import to_json

Handler = Callable[[Any, Any], Any]

_OVER = "The attempt has ended."


def is_async(handler: Handler) -> bool:
    return inspect.iscoroutinefunction(handler) or inspect.iscoroutinefunction(type(handler).__call__)


def run_plain(handler: Handler, attempt: Attempt, settings: Settings) -> Json:
    steps = Steps(attempt)
    ctx = Context(attempt, steps, settings)
    try:
        input = _begin(attempt)
        ending = _returned(attempt, attempt.interrupter.call(lambda: handler(input, ctx)))
    except BaseException as error:
        ending = steps.ending_of(error)
    steps.wait_until_idle()
    return _end(attempt, steps, ending)


async def run_async(handler: Handler, attempt: Attempt, settings: Settings) -> Json:
    steps = Steps(attempt)
    ctx = AsyncContext(attempt, steps, settings)
    loop = asyncio.get_running_loop()

    async def call() -> Json:
        try:
            try:
                value = await handler(_begin(attempt), ctx)
            except (TypeError, AttributeError):
                # This is how using a coroutine in place of its value fails.
                await ctx._refuse_unawaited(None)
                raise
            await ctx._refuse_unawaited(None)
            return _returned(attempt, value)
        except BaseException as error:
            return steps.ending_of(error)

    def cancel() -> None:
        # The loop is closed if run() has left this handler behind.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(ctx._cancel, task)

    task = asyncio.ensure_future(call())
    attempt.on_stop(cancel)
    ending = await task
    await ctx._until_idle()
    ending = _end(attempt, steps, ending)
    await ctx._until_threads_end()
    return ending


def _begin(attempt: Attempt) -> Any:
    current_try.set(None)
    attempt.check()
    attempt.send("began")
    return json.loads(attempt.job.pop("input"))


def _returned(attempt: Attempt, value: object) -> Json:
    if inspect.iscoroutine(value):
        value.close()
        fix = 'Await it, and declare the handler and any decorator\'s wrapper with "async def".'
        raise TaskError("handler_error", f"The handler returned a coroutine. {fix}")
    return {"type": "result", "value": to_json(value, "The result", attempt.limits["result"])}


def _end(attempt: Attempt, steps: Steps, ending: Json) -> Json:
    """The supervisor has the ending of an attempt that it stopped, and ignores this one."""
    attempt.stop(_OVER)
    return attempt.failure or ({"type": "wait", "steps": steps.waiting} if steps.waiting else ending)
