"""Every job gets one outcome when workers and storage fail under files in place."""

import gzip
import signal

import pytest

from dartcrane.store import work
from dartcrane.store.server import Server
from tests.reliability.conftest import JOB, PATIENCE, RESULT, Jobs
from tests.stack import assert_right, eventually, parsed


@pytest.fixture
def long_gzip(root):
    """One task, of several pieces."""
    jobs = Jobs(root / "jobs.jsonl", 60_000)
    packed = root / "jobs.jsonl.gz"
    packed.write_bytes(gzip.compress(jobs.path.read_bytes(), 1))
    jobs.path = packed
    return jobs


@pytest.mark.parametrize("to", [None, "out"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_worker_that_stops_in_a_long_gzip_file_loses_and_doubles_nothing(
    stack, root, own_client, rig, long_gzip, number, to
):
    rig.set("j40000.hold")
    first = rig.start_worker(storage=root)
    batch = own_client.submit(long_gzip.path, to=to and root / to)
    rig.holder("j40000")
    eventually(lambda: 0 < batch.status().progress < 1)
    first.signal_group(number)
    stack.start_worker(storage=root, wait=False)
    long_gzip.check(batch)

    rig.release("j40000")
    first.signal_group(signal.SIGCONT)
    long_gzip.check(batch)
    if to:
        eventually(lambda: len(list((root / to).iterdir())) == 2)


def test_a_long_file_keeps_no_single_job_waiting_and_stops_when_cancelled(root, own_client, rig, long_gzip):
    rig.set("j20000.hold")
    rig.set("j59999.hold")
    rig.start_worker(storage=root)
    batch = own_client.submit(long_gzip.path, to=root / "out")
    rig.holder("j20000")
    assert own_client.score(JOB, timeout=PATIENCE).result == RESULT
    batch.cancel()
    rig.set("j20000.slow", "0")
    rig.set("j40000.slow", "1")  # by its end, the worker has heard
    rig.release("j20000")
    eventually(lambda: not any((root / "out").iterdir()))
    assert not (rig.folder / "j59999.held").is_symlink()


def test_a_poison_row_in_a_long_file_costs_only_itself(root, own_client, rig, long_gzip):
    rig.set("j30000.crash")
    rig.start_worker(storage=root)
    lines = b"".join(own_client.submit(long_gzip.path, to=root / "out").json_lines(timeout=PATIENCE))
    long_gzip.answers[30_000] = None
    assert_right(lines, long_gzip.answers)
    assert parsed(lines)[30_000]["error"]["code"] == "crashed"


def test_a_span_counts_the_lines_of_one_whose_worker_is_dead(stack, root, own_client, monkeypatch):
    jobs = Jobs(root / "jobs.jsonl", 5000)
    batch = own_client.submit(jobs.path)
    monkeypatch.setattr(work, "LEASE_SECONDS", 3)
    assert work.claim(Server(stack.url), "bulk").chunk == 0
    stack.start_worker(storage=root)
    jobs.check(batch)
    assert own_client.status().recoveries == 1


def test_a_root_that_is_not_mounted_is_waited_for_and_holds_up_no_other_batch(
    stack, root, own_client, tmp_path
):
    jobs, uploaded = Jobs(root / "jobs.jsonl", 5000), Jobs(tmp_path / "other.jsonl", 5000)
    batch = own_client.submit(jobs.path, to=root / "out")
    root.rename(tmp_path / "away")
    stack.start_worker(storage=root)
    eventually(lambda: batch.status().waiting_for == "storage")
    uploaded.check(own_client.submit(uploaded.path))
    (tmp_path / "away").rename(root)
    jobs.check(batch)
    assert own_client.status().recoveries == 0
