"""Sends the attempts' reports in batches, and acts on their answers."""

import time

from ...errors import RaincheckError
from ..channel import Json
from .gateway import PAUSE
from .held_attempt import HANDED_BACK, HeldAttempt
from .outbox import BUDGET
from .supervisor import Supervisor

MOST_FAILURES = 8
"""A large report that fails this often while its lease is being renewed will never get through."""
LARGE = 100_000
"""No proxy refuses a body of fewer characters, so such a report is sent again for as long as it takes."""

_SUBJECTS = {"output": "A value of the output", "step": "A step's value", "end": "The result"}


def send_reports(supervisor: Supervisor) -> None:
    while True:
        with supervisor.changed:
            batch = supervisor.changed.wait_for(lambda: _take_batch(supervisor))
        sent_at = time.monotonic()
        answers: list[Json] = []
        failure = None
        try:
            answers = supervisor.gateway.report(list(batch.values()))["reported"]
        except RaincheckError as error:
            failure = error
        with supervisor.changed:
            for index, attempt in enumerate(batch):
                attempt.is_in_flight = False
                if failure:
                    _not_delivered(supervisor, attempt, failure, is_alone=len(batch) == 1)
                else:
                    _answered(attempt, answers[index], sent_at)
            supervisor.advance()


def _take_batch(supervisor: Supervisor) -> dict[HeldAttempt, str]:
    batch: dict[HeldAttempt, str] = {}
    room = BUDGET
    now = time.monotonic()
    for attempt in supervisor.attempts.values():
        if attempt.is_in_flight or attempt.is_settled or now < attempt.resend_at:
            continue
        report = attempt.outbox.report()
        if report and not (batch and (attempt.goes_alone or len(report) > room)):
            batch[attempt] = report
            attempt.is_in_flight = True
            room = 0 if attempt.goes_alone else room - len(report)
    return batch


def _answered(attempt: HeldAttempt, answer: Json, sent_at: float) -> None:
    status = answer["status"]
    if status == "again":
        attempt.resend_at = time.monotonic() + PAUSE
        return
    attempt.failures = 0
    last = attempt.outbox.answered()[-1]
    if last.kind == "end" and (status != "refused" or attempt.has_failed):
        attempt.is_settled = True
    elif status == "refused":
        attempt.fail({"type": "error", **answer["error"]}, answer["error"]["message"])
    elif status != "ok":
        attempt.hear_status(status)
    elif last.kind == "start":
        attempt.started(answer.get("steps") or [], sent_at)
    elif last.step is not None:
        attempt.give_outcome(last.step, answer["step"])


def _not_delivered(supervisor: Supervisor, attempt: HeldAttempt, error: RaincheckError, *, is_alone: bool) -> None:
    if supervisor.gateway.is_outage(error):
        # Some proxies refuse a long body by closing the connection, which looks like an outage but for the renewals.
        is_large = sum(len(part.text) for part in attempt.outbox.sending) >= LARGE
        was_renewed_since_last_failure = attempt.resend_at > 0 and attempt.renewed_at > attempt.resend_at - PAUSE
        if was_renewed_since_last_failure:
            attempt.failures += 1
        attempt.goes_alone = attempt.goes_alone or attempt.failures > 1
        attempt.resend_at = time.monotonic() + PAUSE
        if is_large and attempt.failures >= MOST_FAILURES and error.status not in (429, 503):
            _give_up(attempt, error)
    elif error.status in (401, 403, 404):
        attempt.resend_at = time.monotonic() + PAUSE
        supervisor.fail(error)
    elif not is_alone:
        attempt.goes_alone = True
    elif not attempt.outbox.split():
        _give_up(attempt, error)


def _give_up(attempt: HeldAttempt, error: RaincheckError) -> None:
    attempt.failures = 0
    parts = attempt.outbox.answered()
    kind = parts[-1].kind
    if kind == "logs":
        return
    if kind == "start":
        attempt.end(HANDED_BACK)
        return
    if kind == "end" and attempt.has_failed:
        # Not even the news of that got through, so its lease is left to lapse.
        attempt.is_settled = True
        return
    size = sum(len(part.text) for part in parts)
    cause = f"{_SUBJECTS[kind]} could not be sent to the gateway, in a request of {size} bytes"
    if error.status == 413:
        fix = "Store large data with ctx.file, or raise the limit on bodies in any proxy before the gateway."
        message = f"{cause}, which was refused as too large (HTTP 413). {fix}"
        attempt.fail({"type": "error", "code": "invalid_output", "message": message}, message)
    else:
        detail = f"{cause}. {error.message} A proxy may be limiting the size of bodies."
        attempt.fail({"type": "exception", "detail": detail}, detail)
