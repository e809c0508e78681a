"""Producers that die, repeat themselves, or cannot write."""

import resource
import signal
import subprocess

import pytest

from dartcrane.errors import KeyConflictError, UnknownBatchError, WaitTimeoutError
from tests.reliability.conftest import PATIENCE, Jobs, batch_keys, in_background, with_own_mounts
from tests.stack import DARTCRANE, assert_right, environment, eventually


@pytest.fixture
def jobs(tmp_path):
    """More than a command reads from a pipe before it sends the first chunks."""
    return Jobs(tmp_path / "jobs.jsonl", 40_000)


@pytest.fixture(autouse=True)
def small_chunks(no_settings_from_outside, monkeypatch):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", "65536")


def start_half_fed(running, jobs, *arguments, **settings):
    """A command that has sent part of the jobs and waits for the rest, and its batch."""
    settings = {"chunk_bytes": 65536} | settings
    command = running.start_dartcrane(*arguments, "-", stdin=subprocess.PIPE, settings=settings)
    command.popen.stdin.write(jobs.path.read_bytes()[:-100_000])
    command.popen.stdin.flush()
    [status] = eventually(
        lambda: [batch for batch in running.client.status().batches if batch.scored], PATIENCE
    )
    return command, running.client.batch(status.id)


def scored_in_all(running):
    service = running.client.status()
    return service.scored + service.rejected


def test_an_upload_that_dies_is_never_taken_for_whole_and_expires(running, jobs):
    command, batch = start_half_fed(running, jobs, "submit", retention_seconds=3)
    command.kill()
    with pytest.raises(UnknownBatchError):
        batch.wait(PATIENCE)
    assert command.log.read_bytes() == b""
    eventually(lambda: batch_keys(running) == [])


def test_the_same_key_completes_a_dead_upload_without_doubling_a_job(running, jobs):
    command, batch = start_half_fed(running, jobs, "submit", "--key", "nightly")
    command.kill()
    with pytest.raises(WaitTimeoutError):
        batch.wait(0.1)
    assert running.run("results", batch.id).returncode == 5
    for _ in range(2):  # with another chunk size than the first try had
        assert running.run("submit", jobs.path, "--key", "nightly").stdout.decode() == f"{batch.id}\n"
        jobs.check(batch)
    assert scored_in_all(running) == len(jobs.answers)


def test_the_same_key_at_once_gives_one_batch(running, jobs):
    submits = [in_background(running.client.submit, jobs.path, key="nightly") for _ in range(4)]
    [batch_id] = {submit.result(PATIENCE).id for submit in submits}
    jobs.check(running.client.batch(batch_id))
    assert scored_in_all(running) == len(jobs.answers)


@pytest.mark.parametrize(
    "change",
    [lambda rows: rows[:-1], lambda rows: rows + rows, lambda rows: [b"{}\n", *rows[1:]]],
    ids=["shorter", "longer", "one row differs"],
)
def test_the_same_key_with_other_content_is_refused(running, jobs, tmp_path, change):
    batch = running.client.submit(jobs.path, key="nightly")
    other = tmp_path / "other.jsonl"
    other.write_bytes(b"".join(change(jobs.path.read_bytes().splitlines(keepends=True))))
    with pytest.raises(KeyConflictError, match="other content"):
        running.client.submit(other, key="nightly")
    jobs.check(batch)


def test_a_key_whose_batch_redis_lost_can_be_used_again(running, jobs):
    lost = running.client.submit(jobs.path, key="nightly")
    lost.wait(PATIENCE)
    running.redis.delete(f"dartcrane:batch:{lost.id}")
    jobs.check(running.client.submit(jobs.path, key="nightly"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_score_leaves_nothing_in_redis_or_on_disk(running, jobs, tmp_path, number):
    (folder := tmp_path / "out").mkdir()
    command, _ = start_half_fed(running, jobs, "score", "-o", folder / "outcomes.jsonl")
    command.popen.send_signal(number)
    assert command.popen.wait(PATIENCE) == 130
    assert (batch_keys(running), list(folder.iterdir())) == ([], [])


def test_a_killed_score_leaves_the_earlier_output_and_keys_that_soon_expire(running, jobs, tmp_path):
    (output := tmp_path / "outcomes.jsonl").write_text("earlier")
    command, _ = start_half_fed(running, jobs, "score", "-o", output)
    command.kill()
    assert output.read_text() == "earlier"
    assert 0 < max(map(running.redis.ttl, running.redis.keys("dartcrane:batch:*"))) <= 3600
    running.run("score", jobs.path, "-o", output)
    assert_right(output.read_bytes(), jobs.answers)


@pytest.mark.parametrize("name", ["outcomes.jsonl", "outcomes.csv.gz", "outcomes.xlsx"])
def test_a_full_disk_is_a_clear_error_and_leaves_no_file(running, jobs, tmp_path, name):
    (disk := tmp_path / "disk").mkdir()
    start = with_own_mounts(f"mount -t tmpfs -o size=32k small {disk}")
    script = f'"$@"; echo "exit $?"; ls -A {disk}'
    command = [*start, "sh", "-c", script, "sh", DARTCRANE, "score", jobs.path, "-o", disk / name]
    done = subprocess.run(command, env=environment(redis_url=running.url), capture_output=True, text=True)
    assert done.stdout == "exit 2\n"
    assert done.stderr.splitlines()[-1] == f"dartcrane: cannot write '{disk / name}': No space left on device"
    assert batch_keys(running) == []


def test_output_that_is_cut_short_is_absent(running, jobs, tmp_path):
    (folder := tmp_path / "out").mkdir()
    batch = running.client.submit(jobs.path)
    command = running.start_dartcrane(
        *("results", batch.id, "--wait", "-o", folder / "outcomes.jsonl"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert command.popen.wait(PATIENCE) == 2
    assert "File too large" in command.log.read_text()
    assert list(folder.iterdir()) == []
