"""Decides when a request is tried again, and for how long."""

import logging
import math
import random
import ssl
import time
from collections.abc import Callable
from typing import TypeVar

from .._http import TIMEOUT
from ..errors import RaincheckError, UncertainError

T = TypeVar("T")

_log = logging.getLogger("raincheck")

_ANSWER_GRACE = 2.0
"""Seconds for which an answer may be on its way after a deadline, since the server holds a request until then."""


class Deadline:
    """The end of a caller's `timeout`, which is in seconds. With `None` it never comes."""

    def __init__(self, timeout: float | None = None) -> None:
        self._at = math.inf if timeout is None else time.monotonic() + timeout

    def left(self) -> float:
        return max(0.0, self._at - time.monotonic())

    def socket_timeout(self) -> float:
        return min(TIMEOUT, self.left() + _ANSWER_GRACE)

    def sleep(self, seconds: float) -> None:
        time.sleep(max(0.0, min(seconds, self.left())))


def is_transient(error: RaincheckError) -> bool:
    if isinstance(error.__cause__, ssl.SSLCertVerificationError):
        return False
    return isinstance(error, UncertainError) or error.code in ("unavailable", "rate_limited")


def retry(
    request: Callable[[], T],
    retry_for: float,
    deadline: Deadline | None = None,
    can_repeat: Callable[[], bool] = lambda: True,
) -> T:
    """Repeats `request` after no answer, a 5xx or `rate_limited`, for `retry_for` seconds from its first failure."""
    deadline = deadline or Deadline()
    budget = None
    tries = 0
    while True:
        try:
            return request()
        except RaincheckError as error:
            budget = budget or Deadline(retry_for)
            pause = (error.retry_after or min(2.0, 0.1 * 2 ** min(tries, 5))) * random.uniform(1, 1.25)
            if not is_transient(error) or not can_repeat() or pause > budget.left():
                raise
            # Without this, a wrong URL would be a minute of silence.
            if tries == 3:
                _log.warning("%s Trying again for up to %.0f s.", error, min(budget.left(), deadline.left()))
            deadline.sleep(pause)
            if not deadline.left():
                raise
            tries += 1
