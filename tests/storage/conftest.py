import os
import tempfile
from pathlib import Path

import pytest

from dartcrane import Client
from tests.bucket import MOTO, SEAWEED, Bucket
from tests.conftest import require
from tests.reliability.conftest import PATIENCE, Rig
from tests.stack import REDIS_SERVER, Stack

CHUNK_BYTES = 4096  # and so the smallest span


@pytest.fixture(autouse=True)
def small_spans(no_settings_from_outside, monkeypatch):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", str(CHUNK_BYTES))


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A Redis and a worker that has a `root`, for tests that harm neither."""
    require(REDIS_SERVER, "redis-server")
    with Stack(tmp_path_factory.mktemp("shared")) as stack:
        stack.root = stack.folder / "root"
        stack.root.mkdir()
        stack.start_redis().start_worker(2, storage=stack.root)
        yield stack


@pytest.fixture
def folder(shared):
    """An empty folder inside the shared worker's root."""
    return Path(tempfile.mkdtemp(dir=shared.root))


@pytest.fixture
def client(shared, small_spans, monkeypatch):
    monkeypatch.setenv("DARTCRANE_STORAGE", str(shared.root))
    with Client(shared.url) as client:
        yield client


@pytest.fixture
def uploader(shared, small_spans):
    """A client with no roots."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("DARTCRANE_STORAGE", raising=False)
        client = Client(shared.url)
    with client:
        yield client


@pytest.fixture
def root(stack, small_spans, monkeypatch):
    """A root for workers of the test's own, on a Redis of its own."""
    root = stack.folder / "root"
    root.mkdir()
    monkeypatch.setenv("DARTCRANE_STORAGE", str(root))
    stack.start_redis()
    return root


@pytest.fixture
def own_client(stack, root):
    with Client(stack.url) as client:
        yield client


@pytest.fixture
def rig(stack):
    return Rig(stack)


@pytest.fixture(scope="module")
def _bucket(tmp_path_factory):
    require(SEAWEED or MOTO, "SeaweedFS or moto")
    with Stack(tmp_path_factory.mktemp("bucket")) as stack:
        yield Bucket(stack)


@pytest.fixture
def bucket(_bucket, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in _bucket.variables.items():
        monkeypatch.setenv(name, value)
    return _bucket


def outcomes_of(batch, **selection):
    return [outcome.model_dump(exclude_none=True) for outcome in batch.results(timeout=PATIENCE, **selection)]


def bytes_received(stack):
    return stack.redis.info("stats")["total_net_input_bytes"]
