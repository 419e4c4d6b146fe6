"""Starts the supervisor, and starts the host's own script afresh."""

import contextlib
import io
import logging
import os
import subprocess
import sys
import threading
from dataclasses import asdict
from typing import NoReturn

from .channel import Channel
from .settings import Settings

# These are read at import, since the script may change its folder and its variables before it calls run().
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ENVIRONMENT = dict(os.environ)
try:
    _FOLDER = os.getcwd()
except OSError:
    _FOLDER = os.sep

_OLD_SUPERVISOR = "RAINCHECK_OLD_SUPERVISOR"

# The package is named by its folder, which may be in a zip file. Nothing else of the user's is on the path.
_BOOTSTRAP = """\
import sys
sys.path[:] = filter(None, sys.path)
import signal, types
for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
    signal.signal(number, signal.SIG_IGN)
sys.modules["raincheck"] = types.ModuleType("raincheck")
sys.modules["raincheck"].__path__ = [sys.argv[1]]
from raincheck.worker.supervisor.main import main
main(int(sys.argv[2]))
"""


class SupervisorProcess:
    def __init__(self, settings: Settings) -> None:
        _reap_old_supervisor()
        their_end, our_end = os.pipe()
        os.set_blocking(our_end, False)
        self.shutdown_pipe = io.FileIO(our_end, "w")
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-S", "-c", _BOOTSTRAP, _PACKAGE, str(their_end)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[their_end],
                env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
                start_new_session=True,
            )
        finally:
            os.close(their_end)
        assert isinstance(self.process.stdout, io.FileIO) and isinstance(self.process.stdin, io.FileIO)
        self.channel = Channel(self.process.stdout, self.process.stdin)
        self.channel.send(asdict(settings))

    def request_shutdown(self, kind: int) -> None:
        """It takes no lock, so a signal handler may call it."""
        with contextlib.suppress(OSError, ValueError):
            self.shutdown_pipe.write(bytes([kind]))

    def close(self) -> None:
        self.channel.close()
        self.shutdown_pipe.close()
        self.process.wait()


def is_script() -> bool:
    """False in a notebook, at a prompt, and for code from standard input, none of which can be started again."""
    file = getattr(sys.modules.get("__main__"), "__file__", None)
    return file not in (None, "<stdin>") and not sys.flags.inspect and not hasattr(sys, "ps1")


def restart_script(supervisor: SupervisorProcess) -> NoReturn:
    """Keeps the process id, so that whatever manages the process sees no exit."""
    os.chdir(_FOLDER)
    environment = {**_ENVIRONMENT, _OLD_SUPERVISOR: f"{os.getpid()}:{supervisor.process.pid}"}
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def flush_output() -> None:
    for stream in (*logging.getLogger().handlers, sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()


def _reap_old_supervisor() -> None:
    """The supervisor from before a restart is still this process's child, and would stay as a zombie."""
    parent, _, child = os.environ.pop(_OLD_SUPERVISOR, "").partition(":")

    def reap() -> None:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(int(child), 0)

    if parent == str(os.getpid()):
        threading.Thread(target=reap, daemon=True).start()
