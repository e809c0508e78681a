import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
import redis

import dartcrane
from dartcrane import Client
from tests.stack import REDIS_SERVER, Stack, eventually

SERVERS = {"stack", "running", "shared"}  # fixtures that start a real Redis


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and nohup a hang-up. Commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_collection_modifyitems(items):
    for item in items:
        if not SERVERS.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.servers)


def require(found, program):
    """Skip a test whose program is missing. CI must skip none."""
    if found:
        return
    if os.environ.get("CI"):
        pytest.fail(f"needs {program}")
    pytest.skip(f"needs {program}")


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("DARTCRANE_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def stack(tmp_path):
    """A stack with nothing started. It fails a test that leaves a key with no expiry."""
    require(REDIS_SERVER, "redis-server")
    with Stack(tmp_path) as stack:
        yield stack
        with suppress(redis.ConnectionError, redis.TimeoutError):
            assert stack.keys_without_expiry() == []


@pytest.fixture(scope="session")
def service():
    """A worker on fakeredis, shared by the quick tests. It has a `url`, and can `run` commands."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Stack(Path(folder)) as stack:
        socket = stack.folder / "redis.sock"
        stack.url = f"unix://{socket}"
        stack.start(sys.executable, "-m", "dartcrane.client.private.fake_server", socket)
        eventually(socket.exists)
        stack.start_worker(2)
        yield stack


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def async_client(service):
    async with dartcrane.AsyncClient(service.url) as client:
        yield client


@pytest.fixture
def client(service):
    with Client(service.url) as client:
        yield client
