"""Waiting and slowness are not loss, and must not be answered with ever more messages."""

from dartcrane.store.keys import CHUNK_QUEUE
from tests.reliability.conftest import JOB, PATIENCE, RESULT, Jobs


def test_messages_that_wait_for_a_busy_worker_are_not_published_again(stack, client, rig, tmp_path):
    jobs = Jobs(tmp_path / "one.jsonl", 1)
    rig.set("j0.slow", "0.2")
    batches = [client.submit(jobs.path) for _ in range(30)]  # the last waits for two leases and more
    assert stack.redis.llen(CHUNK_QUEUE) == 30
    rig.start_worker()
    for batch in batches:
        jobs.check(batch)
    assert client.status().recoveries <= 4  # a message in the worker's hands can look lost


def test_a_job_slower_than_every_timeout_finishes_after_few_tries(client, rig):
    rig.set("single.slow", "5")
    rig.start_worker()
    assert client.score(JOB, timeout=PATIENCE).result == RESULT
    assert client.status().recoveries <= 4
