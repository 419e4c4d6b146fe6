"""The shapes that the API answers with. Their keys are those of the JSON."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict


class _Done(TypedDict):
    done: float


class Progress(_Done, total=False):
    total: float
    message: str


class _EveryOperation(TypedDict):
    id: str
    task: str
    status: Literal["queued", "running", "succeeded", "failed", "canceled"]
    attempt: int
    createdAt: str


class Operation(_EveryOperation, total=False):
    tenant: str
    parent: str
    tags: list[str]
    progress: Progress
    ahead: int
    eta: str
    waitsFor: str
    wakesAt: str
    position: int
    startedAt: str
    finishedAt: str
    keptUntil: str
    resourceLocation: str
    error: dict[str, str]


class FileLink(TypedDict):
    name: str
    type: str
    size: int
    url: str


@dataclass(frozen=True)
class Output:
    """A value that the handler emitted. To resume after it, pass its `position` as `after`."""

    position: int
    value: Any


@dataclass(frozen=True)
class Reset:
    """Output was withdrawn. Only the first `keep` values that the reader holds still stand."""

    keep: int


def has_ended(operation: Operation) -> bool:
    return operation["status"] not in ("queued", "running")
