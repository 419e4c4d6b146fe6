"""Calls a gateway's REST API."""

from .client import Client
from .handle import Handle
from .multipart import Upload
from .options import SubmitOptions
from .wire import FileLink, Operation, Output, Progress, Reset

__all__ = ["Client", "FileLink", "Handle", "Operation", "Output", "Progress", "Reset", "SubmitOptions", "Upload"]
