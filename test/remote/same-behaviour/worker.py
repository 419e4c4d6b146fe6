"""The same handlers as in worker.ts. Some are plain and some async, so that both kinds are held to the suite."""

import asyncio
import ctypes
import os
import signal
import time
from datetime import datetime, timezone
from pathlib import Path

from raincheck import RetryLater, Stopped, TaskError, Worker

worker = Worker(concurrency=16, lease=os.environ["RAINCHECK_LEASE"], grace=os.environ["RAINCHECK_GRACE"])


def task(name):
    return worker.task(f"{os.environ['PREFIX']}.{name}")


class Declined(Exception):
    def __init__(self, reason):
        super().__init__(f"Declined: {reason}")
        self.reason = reason


def note(input, line):
    with open(input["trace"], "a") as trace:
        print(line, file=trace)


def is_open(input):
    return Path(input["gate"]).exists()


def pass_gate(input, ctx):
    while not is_open(input):
        if ctx.wait(0.01):
            raise Stopped


@task("echo")
def echo(input, ctx):
    return {**input, "about": {"id": ctx.id, "task": ctx.task, "tenant": ctx.tenant, "attempt": ctx.attempt}}


@task("unstorable")
def unstorable(input, ctx):
    return {"mean": float("nan")} if input["kind"] == "nan" else "x" * 200_000


@task("fail")
async def fail(input, ctx):
    if ctx.attempt > input["times"]:
        return ctx.attempt
    if input["kind"] == "bug":
        raise ValueError("a secret")
    raise TaskError("no_luck", "No luck.", retry=input["kind"] == "retry")


@task("later")
def later(input, ctx):
    if ctx.attempt < 3:
        raise RetryLater(datetime.fromtimestamp(input["at"] / 1000, timezone.utc) if "at" in input else "50ms")
    return ctx.attempt


@task("gated")
@task("once")
def gated(input, ctx):
    ctx.progress(done=1, total=4, message="at the gate")
    ctx.emit("before")
    pass_gate(input, ctx)
    ctx.emit("after")
    step = ctx.step("after", lambda: "stored")
    return {"attempt": ctx.attempt, "step": step, "file": ctx.file("after.txt", "written after")}


@task("spell")
def spell(input, ctx):
    ctx.log("Spelling.", letters=2)
    ctx.emit(f"try {ctx.attempt}")
    ctx.emit({"letter": "é"})
    if ctx.attempt > 1:
        return ctx.log.warning("At last.")
    pass_gate(input, ctx)
    raise ValueError("Once more.")


@task("copy")
def copy(input, ctx):
    source = ctx.uploads["source"]
    whole = ctx.file("copy.bin", ctx.open(source), type="application/x-copy")
    note = ctx.file("note.txt", "héllo")
    part = ctx.open(source, start=2, end=5).read().decode()
    return {
        "name": source["name"],
        "whole": whole,
        "note": note,
        "part": part,
        "reread": ctx.open(note).read().decode(),
    }


@task("open")
async def open_link(input, ctx):
    async with await ctx.open(input["link"]) as file:
        return (await file.read()).decode()


@task("order")
def order(input, ctx):
    def charge():
        note(input, "charge")
        ctx.emit("charged")
        return ctx.file("receipt.txt", "paid")

    def ship():
        note(input, "ship")
        ctx.emit(f"shipping {ctx.attempt}")
        if is_open(input) or ctx.attempt > input["times"]:
            return
        if input["kind"] == "later":
            raise RetryLater("20ms")
        raise TaskError("no_stock", "None left.") if input["kind"] == "final" else Declined("closed")

    def refund():
        note(input, "refund")
        if ctx.attempt not in input["refunds"]:
            raise ValueError("The bank is busy.")

    receipt = ctx.step("charge", charge)
    try:
        ctx.step("ship", ship)
    except Exception as error:
        if not input.get("compensates"):
            raise
        ctx.step("refund", refund)
        return {"declined": error.reason} if isinstance(error, Declined) else {"code": error.code}
    return {"receipt": receipt}


@task("misuse")
async def misuse(input, ctx):
    first = {"nested": lambda: ctx.step("two", lambda: 2), "nan": lambda: float("nan")}.get(input["kind"], lambda: 1)
    try:
        await ctx.step("one", first)
        await ctx.step("one", lambda: 1)
    except BaseException:
        return "caught"


@task("stoppable")
def stoppable(input, ctx):
    note(input, "began")
    ctx.progress(done=0)
    while not is_open(input) and not ctx.stopped:
        time.sleep(0.01)
    if ctx.stopped:
        note(input, "saw the stop")
    while not is_open(input):
        time.sleep(0.01)
    note(input, "ended")
    return "done"


@task("overrun")
async def overrun(input, ctx):
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        note(input, "stopped")
    return "too late"


@task("block")
def block(input, ctx):
    ctx.progress(done=1, message="blocking")
    # PyDLL keeps the interpreter's lock through the call.
    ctypes.PyDLL(None).sleep(input["seconds"])
    return ctx.attempt


@task("crash")
def crash(input, ctx):
    first = ctx.step("first", lambda: ctx.attempt)
    if ctx.attempt == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"first": first, "attempt": ctx.attempt}


worker.run()
