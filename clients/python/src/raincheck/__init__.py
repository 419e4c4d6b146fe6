"""A client and a worker for Raincheck, which puts slow work behind an asynchronous API."""

from .client import Client, FileLink, Handle, Operation, Output, Reset, SubmitOptions, Upload
from .errors import OperationFailed, RaincheckError, UncertainError, WaitTimeout
from .worker.async_context import AsyncContext
from .worker.async_file import AsyncFile
from .worker.context import Context
from .worker.errors import RetryLater, Stopped, TaskError
from .worker.worker import Worker

__all__ = [
    "AsyncContext",
    "AsyncFile",
    "Client",
    "Context",
    "FileLink",
    "Handle",
    "Operation",
    "OperationFailed",
    "Output",
    "RaincheckError",
    "Reset",
    "RetryLater",
    "Stopped",
    "SubmitOptions",
    "TaskError",
    "UncertainError",
    "Upload",
    "WaitTimeout",
    "Worker",
]
