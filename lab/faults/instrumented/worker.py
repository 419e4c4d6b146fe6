"""The remote Python worker. It follows the steps and emits of a plan, as plan.mjs does."""

import json
import os
import time
from pathlib import Path

from raincheck import Stopped, TaskError, Worker

worker = Worker(concurrency=32, lease=os.environ["RAINCHECK_LEASE"], grace=os.environ["RAINCHECK_GRACE"])
history = Path(os.environ["FAULTS_HISTORY"], f"{os.getpid()}-{time.monotonic_ns()}.jsonl")
journal = os.open(history, os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def record(type, ctx, **fields):
    event = {"type": type, "id": ctx.id, "attempt": ctx.attempt, **fields, "at": time.monotonic_ns() // 1000 / 1000}
    os.write(journal, f"{json.dumps(event, separators=(',', ':'))}\n".encode())


def tokens(part, attempt):
    return [f"{part['name']} {attempt} {index}" for index in range(part.get("emits", 0))]


def work(part, values, ctx):
    for value in [*values, None]:
        if ctx.wait(part.get("ms", 0) / 1000 / (len(values) + 1)):
            raise Stopped
        if value:
            ctx.emit(value)
    if part.get("throws") and ctx.attempt == 1:
        raise ValueError("Thrown on purpose.")
    if part.get("refuses") and ctx.attempt == 1:
        raise TaskError("refused", "Refused on purpose.")


def step(part, ctx):
    def run():
        record("step", ctx, name=part["name"])
        work(part, tokens(part, ctx.attempt), ctx)
        return ctx.attempt

    value = ctx.step(part["name"], run)
    record("given", ctx, kind="step", name=part["name"], value=value)
    return tokens(part, value)


def emit(part, ctx):
    values = tokens(part, ctx.attempt if part.get("varies") else 0)
    work(part, values, ctx)
    return values


@worker.task("python")
@worker.task("python-once")
@worker.task("python-probe")
def follow_plan(input, ctx):
    record("start", ctx, n=input["n"], tenant=ctx.tenant, worker=os.getpid(), pid=os.getpid(), version=0)
    try:
        output = [value for part in input["plan"] for value in {"step": step, "emit": emit}[part["kind"]](part, ctx)]
    except Exception as error:
        record("end", ctx, how="refused" if isinstance(error, TaskError) else "threw")
        raise
    record("end", ctx, how="returned")
    return {"n": input["n"], "attempt": ctx.attempt, "output": output}


worker.run()
