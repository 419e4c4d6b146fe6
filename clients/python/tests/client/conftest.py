import uuid
from pathlib import Path

import pytest

from proxy import Proxy
from raincheck import Client
from raincheck._http import Transport

KEY = "a-key-for-the-python-client-tests"


@pytest.fixture(scope="session")
def gateway(start_gateway):
    return start_gateway(Path(__file__).with_name("tasks.ts"), env={"RAINCHECK_KEYS": f"acme:{KEY}"})


@pytest.fixture
def key():
    return KEY


@pytest.fixture
def client(gateway):
    with Client(gateway.url, KEY) as client:
        yield client


@pytest.fixture
def proxy(gateway):
    with Proxy(gateway) as proxy:
        yield proxy


@pytest.fixture
def proxied(proxy):
    """A client that calls through `proxy`."""
    with Client(proxy.url, KEY) as client:
        yield client


@pytest.fixture
def tag():
    return uuid.uuid4().hex


@pytest.fixture
def stored(gateway, tag):
    """Lists the ids of the operations that were submitted with `tag`."""
    transport = Transport(gateway.url, KEY)
    return lambda: [each["id"] for each in transport.request("GET", f"/v1/operations?tag={tag}")["operations"]]
