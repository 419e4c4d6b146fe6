"""Sends a submit so that it is stored at most once, and says when it cannot tell whether it was."""

import uuid

from .._http import Transport
from ..errors import RaincheckError, UncertainError
from .bodies import SubmitBody
from .options import SubmitOptions, submit_headers
from .retries import Deadline, retry

_DEFINITE_REFUSALS = ("invalid_input", "queue_full", "idempotency_mismatch")
"""The server gives these after it has looked for the key. After any other error, an earlier try may be stored."""


def send_submit(
    transport: Transport, path: str, body: SubmitBody, options: SubmitOptions, retry_for: float, deadline: Deadline
) -> str:
    """Returns the operation's id."""
    key = options.get("idempotency_key")
    if key is None:
        key = str(uuid.uuid4())
    headers = {**submit_headers({**options, "idempotency_key": key}), **body.headers}
    may_be_stored = False

    def request() -> str:
        nonlocal may_be_stored
        try:
            with transport.open("POST", path, body.content(), headers, deadline.socket_timeout()) as response:
                match response.json():
                    case {"id": str(id)}:
                        return id
                raise response.not_ours()
        except UncertainError:
            may_be_stored = True
            raise

    try:
        return retry(request, retry_for, deadline, lambda: body.can_repeat)
    except Exception as error:
        code, status = (error.code, error.status) if isinstance(error, RaincheckError) else ("unavailable", None)
        if not may_be_stored or (status and code in _DEFINITE_REFUSALS):
            raise
        advice = f"The submit may have been stored: repeat it with idempotency_key={key!r}, and it will run only once."
        uncertain = UncertainError(code, f"{error} {advice}", status=status)
        uncertain.idempotency_key = key
        raise uncertain from error
