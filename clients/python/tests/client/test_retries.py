import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from proxy import Proxy, answer, cut, drop
from raincheck import Client, RaincheckError, UncertainError, WaitTimeout
from raincheck._http import Transport


def refusal(status, code, headers=None):
    return answer(status, headers, json.dumps({"code": code, "detail": "Not now."}).encode())


@pytest.fixture
def closed_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.mark.parametrize("fault", [drop, cut(10), answer(502, body=b"<html>")])
def test_a_lost_answer_submits_once(proxied, proxy, tag, stored, fault):
    proxy.faults.append(fault)
    assert [proxied.submit("echo", tags=[tag]).id] == stored()
    assert len(proxy.requests) == 2


def test_after_one_connection_has_been_silent_no_idle_one_is_tried(proxy, key):
    transport, given_up = Transport(proxy.url, key), threading.Barrier(2, timeout=30)
    for response in [transport.open("GET", "/v1/operations") for _ in range(3)]:
        with response:
            response.json()

    def stay_silent(_forward):
        given_up.wait()

    proxy.faults.append(stay_silent)
    with pytest.raises(UncertainError):
        transport.request("GET", "/v1/operations", timeout=0.02)
    given_up.wait()
    transport.request("GET", "/v1/operations")
    assert len({request.client_port for request in proxy.requests}) == 4


def test_retry_after_is_obeyed_within_retry_for(proxied, proxy, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    proxy.faults.extend(refusal(429, "rate_limited", {"Retry-After": seconds}) for seconds in ("7", "61"))
    with pytest.raises(RaincheckError) as raised:
        proxied.submit("echo")
    assert (type(raised.value), raised.value.code, raised.value.retry_after) == (RaincheckError, "rate_limited", 61)
    assert len(pauses) == 1
    assert 7 <= pauses[0] <= 9


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (refusal(429, "queue_full"), "queue_full"),
        (answer(200, body=b"<html>"), "internal"),
        (answer(200, body=b"{}"), "internal"),
        (answer(307, {"Location": "/jobs/v1/tasks/echo"}), "internal"),
    ],
)
def test_a_refusal_or_a_foreign_answer_is_not_tried_again(proxied, proxy, fault, code):
    proxy.faults.append(fault)
    with pytest.raises(RaincheckError) as raised:
        proxied.submit("echo")
    assert (raised.value.code, len(proxy.requests)) == (code, 1)


def test_an_uncertain_submit_names_the_key_to_repeat_it_with(proxied, proxy, tag, stored):
    proxy.faults.extend([drop, answer(404)])
    with pytest.raises(UncertainError, match="may have been stored") as raised:
        proxied.submit("echo", tags=[tag])
    assert [proxied.submit("echo", tags=[tag], idempotency_key=raised.value.idempotency_key).id] == stored()


def test_a_server_that_was_never_reached_has_stored_nothing(closed_url):
    with pytest.raises(RaincheckError, match=r"Cannot reach Raincheck .*raincheck serve") as raised:
        Client(closed_url, retry_for=0.2).submit("echo")
    assert (type(raised.value), raised.value.code) == (RaincheckError, "unavailable")


def test_a_timeout_also_ends_the_retries(closed_url):
    with pytest.raises(WaitTimeout) as raised:
        Client(closed_url, retry_for=float("inf")).operation("id").result(timeout=0.05)
    assert raised.value.__cause__.code == "unavailable"


def test_a_wait_that_gives_up_names_its_operation(proxy, key, tag, stored):
    proxy.faults.extend([lambda forward: forward(), answer(503)])
    with pytest.raises(RaincheckError) as raised:
        Client(proxy.url, key, retry_for=0).run("echo", tags=[tag])
    assert [raised.value.id] == stored()


def test_calls_ride_out_a_restart(gateway, client):
    handle = client.submit("approve")
    changes = handle.watch()
    next(each for each in changes if each.get("waitsFor") == "signal")
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(handle.result, timeout=60)
        gateway.kill()
        running = threads.submit(client.run, "echo", "during", timeout=60)
        gateway.start()
        handle.signal("approval", "yes")
        assert (waiting.result(), running.result()) == ("yes", "during")
    assert list(changes)[-1]["status"] == "succeeded"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system has no fork.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_does_not_use_its_parents_connection(proxied, proxy):
    handle = proxied.submit("echo")
    if (child := os.fork()) == 0:
        try:
            handle.status()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    handle.status()
    before, forked, after = (request.client_port for request in proxy.requests)
    assert before == after != forked


@pytest.mark.skipif(not shutil.which("openssl"), reason="OpenSSL is not installed.")
def test_https_checks_the_certificate(gateway, key, tmp_path, monkeypatch):
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test"
    )
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with Proxy(gateway, tls) as proxy:
        with pytest.raises(RaincheckError, match="SSL_CERT_FILE"):
            Client(proxy.url, key, retry_for=float("inf")).run("echo")
        with pytest.raises(RaincheckError, match="begin the URL with http://"):
            Client(gateway.url.replace("http", "https"), key, retry_for=0).run("echo")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert Client(proxy.url, key).run("digest", uploads={"data": bytes(600_000)})["files"][0]["size"] == 600_000
    assert len({request.client_port for request in proxy.requests}) == 1
