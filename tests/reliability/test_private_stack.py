"""The Redis and worker that `score` starts for itself."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from dartcrane import Client
from dartcrane.client.private import private_stack
from dartcrane.errors import InputError
from tests.reliability.conftest import PATIENCE
from tests.stack import DARTCRANE, children_of, environment, eventually, is_running


def descendants(process_id):
    return [found for child in children_of(process_id) for found in (child, *descendants(child))]


class Score:
    """`score -`, with its first outcome given and its input still open."""

    def __init__(self, stack, folder):
        self.folder = folder
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self.command = stack.start(
            DARTCRANE, "score", "-", env=environment() | {"TMPDIR": str(folder)}, **pipes
        )
        self.popen = self.command.popen
        self.send_a_job()
        assert b'"result":37' in self.popen.stdout.readline()
        self.processes = descendants(self.popen.pid)
        [self.keeper] = self.command.children()
        self.worker, self.redis = sorted(children_of(self.keeper), key=lambda child: not children_of(child))
        assert [entry.stat().st_mode & 0o777 for entry in folder.iterdir()] == [0o700]

    def send_a_job(self):
        self.popen.stdin.write(b'{"dart_result": "1S2D*3T"}\n')

    def assert_vanishes(self, exit_code):
        assert self.popen.wait(PATIENCE) == exit_code
        eventually(lambda: not any(map(is_running, self.processes)) and not any(self.folder.iterdir()))


@pytest.fixture
def score(stack):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Score(stack, Path(folder))


def test_it_vanishes_when_the_input_ends(score):
    score.popen.stdin.close()
    score.assert_vanishes(0)


def test_it_vanishes_when_the_reader_leaves(score):
    score.popen.stdout.close()
    score.send_a_job()
    score.assert_vanishes(141)


@pytest.mark.parametrize(
    ("number", "exit_code"),
    [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)],
    ids=["Ctrl-C", "kill -9"],
)
def test_it_vanishes_when_score_is_stopped(score, number, exit_code):
    score.command.signal_group(number)
    score.assert_vanishes(exit_code)


@pytest.mark.parametrize("part", ["worker", "Redis"])
def test_a_part_that_dies_is_reported_not_waited_for(score, part):
    os.kill(getattr(score, part.lower()), signal.SIGKILL)
    score.assert_vanishes(3)
    assert f"the private {part} was killed by signal 9" in score.command.log.read_text()


@pytest.mark.servers
@pytest.mark.parametrize("server", ["Redis", "fakeredis"])
def test_its_worker_has_exactly_the_roots_that_it_was_given(server, tmp_path, monkeypatch):
    inside, outside = tmp_path / "a,b %2C", tmp_path / "outside"
    for folder in (inside, outside):
        folder.mkdir()
        (folder / "jobs.jsonl").write_text('{"dart_result": "1S2D*3T"}\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DARTCRANE_STORAGE", str(tmp_path))
    if server == "fakeredis":
        monkeypatch.setenv("PATH", "")
    with private_stack([inside.name]) as url, Client(url) as client:
        assert [outcome.result for outcome in client.submit(inside / "jobs.jsonl").results()] == [37]
        with pytest.raises(InputError, match="outside"):
            list(client.submit(outside / "jobs.jsonl").results())
