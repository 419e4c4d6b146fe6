"""A client and a worker for Raincheck, which puts slow work behind an asynchronous API."""

from .client import Client, FileLink, Handle, Operation, Output, Reset, SubmitOptions, Upload
from .errors import OperationFailed, RaincheckError, UncertainError, WaitTimeout

__all__ = [
    "Client",
    "FileLink",
    "Handle",
    "Operation",
    "OperationFailed",
    "Output",
    "RaincheckError",
    "Reset",
    "SubmitOptions",
    "UncertainError",
    "Upload",
    "WaitTimeout",
]
