"""The host's signal handlers, for as long as `run()` has the main thread."""

import ctypes
import os
import signal
from collections.abc import Callable
from typing import Any

from . import interrupts
from .channel import FINISH
from .launch import SupervisorProcess


def install(supervisor: SupervisorProcess) -> Callable[[], None]:
    """Returns a function that puts back what was there."""

    def shut_down(*_: object) -> None:
        supervisor.request_shutdown(FINISH)

    handlers: dict[int, Any] = {
        signal.SIGTERM: shut_down,
        signal.SIGINT: shut_down,
        signal.SIGURG: interrupts.on_signal,
    }
    # The interpreter writes each signal's number there from C, so the supervisor hears of it whoever has the GIL.
    wakeup = signal.set_wakeup_fd(supervisor.shutdown_pipe.fileno(), warn_on_full_buffer=False)
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    if os.getpid() == 1:
        before[signal.SIGUSR2] = signal.getsignal(signal.SIGUSR2)
        _exit_on(signal.SIGUSR2)

    def restore() -> None:
        signal.set_wakeup_fd(wakeup)
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    return restore


def _exit_on(number: int) -> None:
    """A container's first process is immune to SIGKILL from inside it. C's `_exit` as a handler needs no GIL either."""
    libc = ctypes.CDLL(None)
    libc.signal(int(number), libc._exit)
