"""A client and a worker for Raincheck, which puts slow work behind an asynchronous API."""

from .errors import OperationFailed, RaincheckError, UncertainError

__all__ = [
    "OperationFailed",
    "RaincheckError",
    "UncertainError",
]
