"""Raises `Stopped` in plain code that has not stopped by itself.

On the main thread a signal does it, which also breaks off sleeps, sockets and regular expressions. On any other it is
raised at the next line of Python. Each call is interrupted once, so that its `finally` blocks can run, and never while
it is writing to the supervisor.
"""

import ctypes
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

from .channel import Channel
from .errors import Stopped

T = TypeVar("T")

DELAY = 0.25
"""Seconds that a handler has in which to notice the stop by itself."""

_on_main_thread: "Interrupter | None" = None


class Interrupter:
    """Interrupts the calls of one attempt."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._threads: set[int] = set()
        self._due_at: float | None = None

    def call(self, function: Callable[[], T]) -> T:
        """`Stopped` may be raised anywhere in this method, but not after it."""
        global _on_main_thread
        thread = threading.get_ident()
        try:
            if thread == threading.main_thread().ident:
                _on_main_thread = self
            self._threads.add(thread)
            return function()
        finally:
            with self._channel.writing:
                self._threads.discard(thread)
            _take_pending_exception()

    def interrupt(self) -> None:
        if self._due_at is None:
            self._due_at = time.monotonic() + DELAY
            threading.Thread(target=self._interrupt_all, name="raincheck-interrupt", daemon=True).start()

    def _interrupt_all(self) -> None:
        time.sleep(DELAY)
        while self._threads:
            with self._channel.writing:
                for thread in list(self._threads):
                    if thread == threading.main_thread().ident:
                        signal.pthread_kill(thread, signal.SIGURG)
                    else:
                        self._threads.discard(thread)
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Stopped))
            time.sleep(0.05)

    def _on_signal(self, frame: FrameType | None) -> None:
        thread = threading.get_ident()
        if thread not in self._threads or (frame and frame.f_code is Channel.send.__code__):
            return
        if self._due_at is None:
            # The supervisor sent it, to C code that runs signal handlers but keeps the GIL. Let its message be read.
            time.sleep(0.02)
        elif time.monotonic() >= self._due_at:
            self._threads.discard(thread)
            raise Stopped("The attempt was told to stop.")


def on_signal(_number: int, frame: FrameType | None) -> None:
    if _on_main_thread:
        _on_main_thread._on_signal(frame)


def _take_pending_exception() -> None:
    """The interpreter raises an exception that another thread has set on entering any function."""
