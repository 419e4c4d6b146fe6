import pytest

from gateway import Gateway


@pytest.fixture(scope="session")
def start_gateway(tmp_path_factory):
    """`start_gateway(tasks_file, env={...}, args=[...])` gives a running `Gateway`, which ends with the test run."""
    started = []

    def start(tasks, env=None, args=()):
        started.append(Gateway(tasks, tmp_path_factory.mktemp("gateway"), env, args))
        return started[-1].start()

    yield start
    for gateway in started:
        gateway.kill()
