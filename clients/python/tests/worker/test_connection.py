"""Setting a worker up, and what it makes of gateways and proxies that refuse it."""

import random
import threading
from datetime import datetime, timedelta

import pytest

from proxy import Answer, Proxy, cut, drop
from raincheck import RaincheckError, RetryLater, TaskError, Worker
from raincheck.worker.settings import Settings
from raincheck.worker.supervisor import gateway


class Rule:
    """Stands in for a proxy's queue of faults, to choose one for each request."""

    def __init__(self, choose):
        self._choose = choose

    def popleft(self):
        return lambda forward: (self._choose(forward.request) or (lambda forward: forward()))(forward)


@pytest.mark.parametrize(
    ("key", "task", "code", "message"),
    [("wrong", "plain.0", "unauthorized", "RAINCHECK_WORKER_KEY"), (None, "plian.0", "unknown_task", "plian.0")],
)
def test_run_raises_for_a_wrong_key_or_no_known_task(site, monkeypatch, key, task, code, message):
    monkeypatch.setenv("RAINCHECK_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("RAINCHECK_WORKER_URL", site.url)
    monkeypatch.setenv("RAINCHECK_WORKER_KEY", f"{site.key}, an-older-key")
    worker = Worker(key=key)
    worker.task(task)(lambda input, ctx: None)
    with pytest.raises(RaincheckError, match=message) as raised:
        worker.run()
    assert raised.value.code == code


def test_mistakes_in_setting_up_say_what_to_do():
    worker = Worker()
    with pytest.raises(RuntimeError, match="has no tasks"):
        worker.run()
    with pytest.raises(TypeError, match="Give the name"):
        worker.task(print)
    with pytest.raises(TypeError, match=r"\(input, ctx\)"):
        worker.task("a")(lambda input: None)
    with pytest.raises(TypeError, match=r"ctx\.emit"):
        worker.task("a")(lambda input, ctx: (yield))
    with pytest.raises(ValueError, match="concurrency"):
        Worker(concurrency=0)
    with pytest.raises(ValueError, match=r'lease needs .*"30s"'):
        Worker(lease="30")


def test_retry_later_takes_each_form_of_time():
    assert [RetryLater(each)._wait for each in (90, "1.5m", timedelta(seconds=90))] == [{"delayMs": 90_000}] * 3
    for wrong in (-1, "6M", float("nan"), datetime.now()):
        with pytest.raises(TaskError, match="RetryLater needs"):
            RetryLater(wrong)


def test_a_proxy_s_limit_on_bodies_splits_output_and_fails_what_cannot_be_split(site):
    def handler(input, ctx):
        for number in range(200):
            ctx.emit(f"{number:0200}")
        return ctx.file("large.bin", bytes(50_000)) if input == "file" else "x" * input

    def limit(request):
        return len(request.body) > 10_000 and (lambda _: Answer(413, {}, b"<h1>Too large</h1>"))

    with Proxy(site.gateway) as proxy:
        proxy.faults = Rule(limit)
        with site.working(handler, url=proxy.url, concurrency=3) as submit:
            small, large, file = submit(10), submit(50_000), submit("file")
            assert [int(event.value) for event in small.output(timeout=30)] == list(range(200))
            assert small.result() == "x" * 10
            for handle in large, file:
                operation = handle.wait(timeout=30)
                assert operation["attempt"] == 1
                assert "any proxy before the gateway" in operation["error"]["message"]
            assert large.status()["error"]["code"] == "invalid_output"


def test_a_broken_upload_is_sent_again_and_a_broken_read_resumes(site):
    content = random.randbytes(300_000)
    faults = {"PUT": [drop], "GET": [cut(100_000)]}

    def handler(input, ctx):
        with ctx.open(ctx.file("once.bin", iter([content])), start=10) as file:
            return file.read() == content[10:]

    with Proxy(site.gateway) as proxy:
        proxy.faults = Rule(lambda request: faults.get(request.method) and faults[request.method].pop())
        with site.working(handler, url=proxy.url) as submit:
            handle = submit()
            assert handle.result(timeout=30) is True
    assert handle.status()["attempt"] == 1
    assert [request.body for request in proxy.requests if request.method == "PUT"] == [content] * 2
    assert "start=100010" in [request.path for request in proxy.requests if request.method == "GET"][1]


def test_a_silent_report_doubles_its_wait_and_gives_up_the_connection_for_claims(site, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_PATIENCE", 0.04)
    given_up = threading.Barrier(2, timeout=30)

    def stay_silent(_forward):
        given_up.wait()

    with Proxy(site.gateway) as proxy:
        link = gateway.Gateway(Settings(proxy.url, site.key, [site.new_task()], 1, 10, 1, 1, False, False), print)
        link.claim(1)
        link._report_patience = 0.01
        for doubled in (0.02, 0.04, 0.04):
            proxy.faults.append(stay_silent)
            with pytest.raises(RaincheckError, match="timed out"):
                link.report([])
            given_up.wait()
            assert link._report_patience == doubled
        link.claim(1)
        link.leave()
        assert proxy.requests[-2].client_port != proxy.requests[0].client_port
