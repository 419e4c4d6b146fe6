"""What is particular to Python in a handler. test/remote/same-behaviour.test.ts has what all workers share."""

import asyncio
import gzip
import io
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from raincheck import RetryLater, Stopped, TaskError


def result(handle):
    return handle.result(timeout=30)


def error(handle):
    return handle.wait(timeout=30)["error"]


def output(handle):
    handle.wait(timeout=30)
    return [event.value for event in handle.output()]


class Array:
    def tolist(self):
        return []


@pytest.mark.parametrize(("value", "fix"), [({1}, "type set. Convert it"), ([Array()], "Call its tolist()")])
def test_a_result_that_is_not_json_names_the_fix(call, value, fix):
    failure = error(call(lambda ctx: value))
    assert failure["code"] == "invalid_output"
    assert fix in failure["message"]


def test_text_counts_towards_a_limit_as_utf_8_and_not_as_its_escapes(call):
    text = "雨" * 200_000
    assert output(call(lambda ctx: ctx.emit(text))) == [text]
    assert error(call(lambda ctx: ctx.emit("x" * 2**20)))["code"] == "invalid_output"


def test_sys_exit_fails_only_its_attempt(call):
    async def exits_in_a_task(ctx):
        async def exits():
            sys.exit(3)

        return ctx.attempt if ctx.attempt > 1 else await asyncio.create_task(exits())

    assert result(call(exits_in_a_task)) == 2
    assert result(call(lambda ctx: ctx.attempt if ctx.attempt > 1 else sys.exit(3))) == 2


def test_gathered_steps_run_side_by_side_even_if_they_block(call):
    together = threading.Barrier(2, timeout=20)

    async def double(number):
        return number * 2

    async def handler(ctx):
        def block(name):
            together.wait()
            ctx.emit(name)
            return (name,)

        return await asyncio.gather(
            ctx.step("a", lambda: block("a")), ctx.step("b", lambda: block("b")), ctx.step("c", lambda: double(2))
        )

    handle = call(handler)
    assert result(handle) == [["a"], ["b"], 4]
    assert sorted(output(handle)) == ["a", "b"]


@pytest.mark.parametrize("cancels_the_rest", [False, True])
def test_a_step_that_waits_lets_the_one_beside_it_finish(call, cancels_the_rest):
    ran = []

    async def handler(ctx):
        has_failed = asyncio.Event()

        async def flaky():
            has_failed.set()
            if ctx.attempt == 1:
                raise RetryLater(0)

        async def slow():
            await has_failed.wait()
            while ctx.attempt == 1 and not ctx._steps.waiting:
                await asyncio.sleep(0.005)
            await asyncio.sleep(0.005)
            ctx.emit("slow")
            ran.append(ctx.attempt)

        tasks = [asyncio.create_task(ctx.step(each.__name__, each)) for each in (flaky, slow)]
        try:
            await asyncio.gather(*tasks)
        finally:
            if cancels_the_rest:
                tasks[1].cancel()
        return ctx.attempt

    handle = call(handler)
    assert (result(handle), ran, output(handle)) == (2, [1], ["slow"])


def test_a_wait_that_is_swallowed_is_raised_again_and_the_result_ignored(call):
    raised = []

    def handler(ctx):
        def flaky():
            if ctx.attempt == 1:
                raise RetryLater(0)

        calls = [lambda: ctx.step("flaky", flaky), lambda: ctx.step("next", int), lambda: ctx.emit(ctx.attempt)]
        for each in [*calls, lambda: ctx.progress(1), lambda: ctx.file("a.txt", "a")]:
            try:
                each()
            except Stopped:
                raised.append(ctx.attempt)
        return ctx.attempt

    handle = call(handler)
    assert (result(handle), raised, output(handle)) == (2, [1] * 5, [2])


def test_threads_of_a_handler_may_run_steps_and_emit_for_them(call):
    def handler(ctx):
        def in_another_thread():
            pool.submit(ctx.emit, "from the step").result()
            return "first"

        with ThreadPoolExecutor(3) as pool:
            first = ctx.step("first", in_another_thread)
            rest = list(pool.map(lambda n: ctx.step(f"square {n}", lambda: n * n), range(3)))
        if ctx.attempt == 1:
            raise RetryLater(0)
        return [first, *rest]

    handle = call(handler)
    assert (result(handle), output(handle)) == (["first", 0, 1, 4], ["from the step"])


@pytest.mark.skipif(sys.version_info < (3, 11), reason="TaskGroup came with Python 3.11.")
def test_a_task_error_in_a_task_group_stays_one(call):
    async def refuse():
        raise TaskError("refused", "No.")

    async def handler(ctx):
        async with asyncio.TaskGroup() as group:
            group.create_task(ctx.step("refuse", refuse))

    assert error(call(handler))["code"] == "refused"


async def drops_it(ctx):
    ctx.step("charge", int)


async def uses_it(ctx):
    return ctx.step("charge", dict)["id"]


async def drops_it_in_a_step(ctx):
    await ctx.step("save", lambda: [ctx.file("a.txt", "a")])


@pytest.mark.parametrize(
    ("handler", "message"),
    [
        (drops_it, 'ctx.step("charge", …) was never awaited'),
        (uses_it, 'ctx.step("charge", …) was never awaited'),
        (drops_it_in_a_step, 'ctx.file("a.txt", …) was never awaited'),
        (lambda ctx: asyncio.sleep(0), "The handler returned a coroutine"),
        (lambda ctx: ctx.step("nap", lambda: asyncio.sleep(0)), 'step "nap" is async, and its handler is not'),
        (lambda ctx: ctx.step("sum", 1 + 1), "needs a function"),
        (lambda ctx: ctx.progress({"done": 1}), "ctx.progress takes numbers"),
        (lambda ctx: ctx.file("a.json", {"a": 1}), "was given a value of type dict"),
        (lambda ctx: RetryLater("soon"), "RetryLater needs"),
    ],
)
def test_a_mistake_fails_at_once_and_says_what_it_was(call, handler, message):
    operation = call(handler).wait(timeout=30)
    assert (operation["error"]["code"], operation["attempt"]) == ("handler_error", 1)
    assert message in operation["error"]["message"]


def test_a_file_may_be_a_path_an_open_file_or_an_iterable(site, call, tmp_path):
    path = tmp_path / "rows.gz"
    path.write_bytes(gzip.compress(b"a\nb\n"))

    async def pieces():
        yield "a\n"
        yield b"b\n"

    async def handler(ctx):
        begun = io.BytesIO(b"skipped a\nb\n")
        begun.seek(8)
        with gzip.open(path) as unzipped:
            sources = [begun, unzipped, io.StringIO("a\nb\n"), iter([b"a\n", "b\n"]), pieces(), b""]
            links = [await ctx.file("rows.txt", each) for each in sources]
        lines = []
        for link in links:
            async with await ctx.open(link) as file:
                lines.append([line.decode() async for line in file])
        return {"lines": lines, "link": await ctx.file("rows.gz", path)}

    made = result(call(handler))
    assert made["lines"] == [["a\n", "b\n"]] * 5 + [[]]
    with site.client.open(made["link"]) as file:
        assert file.read() == path.read_bytes()


def test_an_opened_file_can_seek(call):
    def handler(ctx):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("first", bytes(200_000))
            archive.writestr("second", "found")
        with ctx.open(ctx.file("both.zip", packed.getvalue())) as file, zipfile.ZipFile(file) as archive:
            return archive.read("second").decode()

    assert result(call(handler)) == "found"


def test_a_flood_keeps_all_output_and_the_last_lines(site, call):
    def handler(ctx):
        for number in range(3000):
            ctx.emit(number)
            ctx.log(number)
        ctx.log.error("odd fields", nan=float("nan"), set={1}, long="x" * 10_000)

    handle = call(handler)
    assert output(handle) == list(range(3000))
    *lines, last = site.get(handle, "logs")
    assert [line["message"] for line in lines] == [str(number) for number in range(2001, 3000)]
    assert last["fields"] == {"nan": "nan", "set": "{1}", "long": "x" * 1333}
