import pytest

from tests.gateway.harness import Gateway
from tests.stack import REDIS_SERVER, Stack


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    """A real Redis and worker, shared by the tests that break neither."""
    if not REDIS_SERVER:
        pytest.skip("needs redis-server on PATH")
    with Stack(tmp_path_factory.mktemp("gateway")) as stack:
        stack.root = stack.folder / "root"
        stack.root.mkdir()
        stack.start_redis().start_worker(storage=stack.root)
        yield stack
        assert stack.keys_without_expiry() == []


@pytest.fixture(scope="package")
def gateway(running):
    with Gateway(running, storage=running.root) as gateway:
        yield gateway
        assert "Traceback" not in gateway.log
