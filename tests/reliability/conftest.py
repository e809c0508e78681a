import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

import pytest

from dartcrane import Client
from tests import rules
from tests.conftest import require
from tests.neighbour import Producer
from tests.stack import REDIS_SERVER, Stack, assert_right, eventually

PATIENCE = 60  # for a loaded machine; `make chaos` measures how long recovery takes
CHUNK_BYTES = 4096
JOB = {"id": "single", "dart_result": "1S2D*3T"}
RESULT = 37
ROOT = Path(__file__).parents[2]


def in_background(function, *arguments, **options):
    future = Future()

    def run():
        try:
            future.set_result(function(*arguments, **options))
        except Exception as failure:
            future.set_exception(failure)

    Thread(target=run, daemon=True).start()
    return future


def batch_keys(stack):
    kinds = "batch:", "key:", "folder:", "backlog", "v?:turns", "v?:unfinished"
    return [key for kind in kinds for key in stack.redis.keys(f"dartcrane:{kind}*")]


def commands_so_far(stack):
    """How many commands Redis has run, those within scripts included."""
    return stack.redis.info("stats")["total_commands_processed"]


def with_own_mounts(setup):
    """The start of a command that runs in a mount namespace of its own, after `setup`."""
    start = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{setup} && exec "$@"', "sh"]
    if sys.platform != "linux" or subprocess.run([*start, "true"], capture_output=True).returncode:
        pytest.skip("needs to make a mount namespace")
    return start


class Jobs:
    """A file of jobs, and its right answers."""

    def __init__(self, path, count, seed=0):
        self.path = path
        self.answers = rules.write_jobs(path, count, seed, bad_share=0.01)

    def check(self, batch):
        assert_right(b"".join(batch.json_lines(timeout=PATIENCE)), self.answers)
        status, total, rejected = batch.wait(PATIENCE), len(self.answers), self.answers.count(None)
        assert (status.state, status.total) == ("done", total)
        assert (status.scored, status.rejected) == (total - rejected, rejected)


class Rig:
    """Workers with traps on chosen jobs. See `rigged.py`."""

    def __init__(self, stack):
        self.stack = stack
        self.folder = stack.folder / "traps"
        self.folder.mkdir()

    def start_worker(self, processes=1, *, skew=0, url=None, **settings):
        arguments = self.folder, skew, "worker", "-c", processes
        settings["redis_url"] = url or self.stack.url
        return self.stack.fork("tests.reliability.rigged", *arguments, **settings).await_log("is consuming")

    def set(self, name, text=""):
        (self.folder / name).write_text(text)

    def holder(self, job_id):
        """Wait until a process holds the job, and return its id."""
        mark = self.folder / f"{job_id}.held"
        eventually(mark.is_symlink, PATIENCE)
        return int(str(mark.readlink()))

    def release(self, *job_ids):
        for job_id in job_ids:
            (self.folder / f"{job_id}.hold").unlink()


@pytest.fixture(autouse=True)
def small_chunks(no_settings_from_outside, monkeypatch):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", str(CHUNK_BYTES))


@pytest.fixture
def jobs(tmp_path):
    """About forty small chunks."""
    return Jobs(tmp_path / "jobs.jsonl", 2000)


@pytest.fixture
def client(stack):
    """A client of a Redis that keeps its data when it is killed. No worker is started."""
    with Client(stack.start_redis("--appendonly", "yes", "--appendfsync", "no").url) as client:
        yield client


@pytest.fixture
def rig(stack):
    return Rig(stack)


@pytest.fixture(scope="session")
def _running(tmp_path_factory):
    require(REDIS_SERVER, "redis-server")
    with Stack(tmp_path_factory.mktemp("running")) as stack:
        stack.start_redis().start_worker(2)
        yield stack


@pytest.fixture
def running(_running):
    """An empty Redis with a worker and a `client`, for tests that harm neither."""
    _running.redis.flushall()
    with Client(_running.url) as _running.client:
        yield _running
    assert _running.keys_without_expiry() == []


def plain_celery(url):
    """A producer that has none of our code."""
    return Producer(url)
