"""What the host tells its supervisor, in its first message."""

from dataclasses import dataclass, field

STOP_WAIT = 1.0
"""Seconds that a handler has to stop in, once it must. Its attempt is then ended without it."""


@dataclass(frozen=True)
class Settings:
    url: str
    key: str | None = field(repr=False)
    tasks: list[str]
    concurrency: int
    lease: float
    grace: float
    pid: int
    owns_process: bool
    """`run()` has the main thread of a script, so the process may be restarted or ended."""
    handles_signals: bool
