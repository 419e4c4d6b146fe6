"""What a call to Raincheck raises. Each error can be pickled, so it survives a process pool."""

from typing import Any


class RaincheckError(Exception):
    """A refusal, or a server that cannot be reached. `code` is one of the API's stable codes.

    If the server answered, `status` is its HTTP status, and `retry_after` the seconds that it asked the caller to wait.
    """

    id: str | None = None
    """The operation, if the error came from a wait for one."""

    def __init__(self, code: str, message: str, *, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status = status
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.message


class UncertainError(RaincheckError):
    """The request may have been carried out, though no answer says so."""

    idempotency_key: str | None = None
    """For a submit: the key with which it is safe to repeat."""


class OperationFailed(RaincheckError):
    """An operation failed or was canceled. `error` is its own `{"code", "message"}`."""

    id: str

    def __init__(self, id: str, error: dict[str, Any]) -> None:
        super().__init__("operation_failed", f"Operation {id} ended with {error['code']}: {error['message']}")
        self.args = (id, error)
        self.id = id
        self.error = error


class WaitTimeout(RaincheckError, TimeoutError):
    """A wait's `timeout` has passed. The operation goes on."""

    id: str

    def __init__(self, id: str) -> None:
        advice = f'It was not canceled: wait for it again with client.operation("{id}").'
        super().__init__("not_ready", f"The timeout passed before the operation was seen to end. {advice}")
        self.args = (id,)
        self.errno = self.strerror = None
        self.id = id
