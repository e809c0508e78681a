"""Who goes before whom. How long it takes is for the benchmarks."""

import pytest

from dartcrane.errors import BatchCancelledError
from dartcrane.store import keys
from tests.reliability.conftest import JOB, PATIENCE, RESULT, Jobs, in_background
from tests.stack import assert_right, eventually


@pytest.fixture
def large(tmp_path):
    """About two hundred chunks."""
    return Jobs(tmp_path / "large.jsonl", 10_000)


def test_a_single_job_and_a_small_batch_overtake_a_large_batch(stack, client, rig, large, jobs):
    rig.set("j5000.hold")  # if the large batch went first, its only worker would stop here
    batch, small = client.submit(large.path), client.submit(jobs.path)
    single = in_background(client.score, JOB)
    eventually(lambda: stack.redis.exists(keys.SMALL_TURNS))
    rig.start_worker()
    rig.holder("j5000")
    assert (small.wait(PATIENCE).state, single.result().result) == ("done", RESULT)
    assert client.status().backlog_jobs == 10_000 - finished(batch)
    rig.release("j5000")
    large.check(batch)
    jobs.check(small)


def test_small_work_is_done_while_every_process_is_held_by_a_batch(client, rig, large, jobs):
    rig.set("j3000.hold")
    rig.set("j6000.hold")
    rig.start_worker(2)
    batches = [client.submit(large.path) for _ in range(3)]
    rig.holder("j3000")
    rig.holder("j6000")
    assert client.score(JOB, timeout=PATIENCE).result == RESULT
    jobs.check(client.submit(jobs.path))
    rig.release("j3000", "j6000")
    for batch in batches:
        large.check(batch)


def test_a_single_job_goes_before_any_number_of_small_batches(stack, client, rig):
    rig.set("single.hold")
    for _ in range(300):
        client.submit([JOB | {"id": "waiting"}])
    single = in_background(client.score, JOB)
    eventually(lambda: stack.redis.zcard(keys.SMALL_TURNS) == 301)
    rig.set("waiting.slow", "0.05")
    rig.start_worker()
    rig.holder("single")
    assert client.status().scored < 100
    rig.release("single")
    assert single.result().result == RESULT


def finished(batch):
    status = batch.status()
    return status.scored + status.rejected


def test_two_large_batches_share_a_worker_evenly(client, rig, large):
    rig.set("j5000.hold")
    batches = [client.submit(large.path), client.submit(large.path)]
    rig.start_worker()
    rig.holder("j5000")
    assert min(map(finished, batches)) > 4500
    rig.release("j5000")
    for batch in batches:
        large.check(batch)


def test_a_worker_added_in_mid_batch_takes_part(stack, client, rig, large):
    for place in range(0, 10_000, 50):
        rig.set(f"j{place}.slow", "0.3")  # alone, the first worker would take a minute
    rig.start_worker()
    batch = client.submit(large.path)
    eventually(lambda: finished(batch))
    added = stack.start_worker()
    ending = f":{added.popen.pid}"
    eventually(lambda: any(w.name.endswith(ending) and w.jobs_per_second for w in client.status().workers))
    large.check(batch)


def test_cancel_stops_the_work_and_keeps_the_outcomes_so_far(stack, client, rig, large):
    rig.set("j1000.hold")
    rig.start_worker()
    batch = client.submit(large.path)
    rig.holder("j1000")
    assert stack.run("cancel", batch.id).returncode == 0
    so_far = finished(batch)
    rig.release("j1000")
    large.check(client.submit(large.path))  # by its end, the worker is done with the cancelled one
    service = client.status()
    assert (service.scored + service.rejected, service.backlog_chunks) == (so_far + 10_000, 0)
    assert 900 < so_far == finished(batch) < 10_000
    assert_right(b"".join(batch.json_lines(wait=False)), large.answers[:so_far])
    with pytest.raises(BatchCancelledError):
        list(batch.results())
