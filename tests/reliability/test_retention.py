"""What expires when, and what a reader is told of data that is gone."""

from datetime import timedelta

import pytest

from dartcrane import Client
from dartcrane.errors import UnknownBatchError
from dartcrane.store import keys
from tests.reliability.conftest import PATIENCE, batch_keys, in_background
from tests.stack import eventually


def expiries(stack):
    """The milliseconds that each key of a batch has left."""
    with stack.redis.pipeline() as together:
        for key in stack.redis.keys("dartcrane:batch:*") + stack.redis.keys("dartcrane:key:*"):
            together.pttl(key)
        return together.execute()


def test_outcomes_stay_for_a_day_from_the_end_and_expire_together(running, jobs):
    status = running.client.submit(jobs.path, key="nightly").wait(PATIENCE)
    assert status.expires_at - status.ended_at == timedelta(hours=24)
    left = expiries(running)
    assert len(left) == 5
    assert 23.9 * 3600_000 < min(left) <= max(left) < min(left) + 1000


def test_a_batch_waits_past_its_retention_for_a_worker_and_expires_only_after_its_end(
    stack, client, jobs, monkeypatch
):
    monkeypatch.setenv("DARTCRANE_RETENTION_SECONDS", "3")
    with Client(stack.url) as brief:
        batch = brief.submit(jobs.path)
        assert stack.keys_without_expiry() == []
        assert min(expiries(stack)) > 29 * 24 * 3600_000
        stack.start_worker(wait=False)
        jobs.check(batch)
        eventually(lambda: batch_keys(stack) == [])
    done = stack.run("results", batch.id, "--wait")
    assert (done.returncode, done.stdout) == (4, b"")


@pytest.mark.parametrize("part", ["record", "inputs", "outcomes", "leases"])
def test_a_batch_that_lost_a_key_is_exit_4_and_leaves_no_short_file(stack, client, rig, jobs, tmp_path, part):
    rig.set("j500.hold")
    rig.start_worker()
    batch = client.submit(jobs.path)
    rig.holder("j500")
    stack.redis.delete(getattr(keys.of_batch(batch.id), part))
    rig.release("j500")
    done = stack.run("results", batch.id, "--wait", "-o", tmp_path / "outcomes.jsonl")
    assert done.returncode == 4
    assert not (tmp_path / "outcomes.jsonl").exists()


def test_a_batch_finishes_without_the_keys_that_only_point_to_it(stack, client, jobs):
    batch = client.submit(jobs.path)
    stack.redis.delete(*set(stack.redis.keys("dartcrane*")) - set(stack.redis.keys("dartcrane:batch:*")))
    stack.start_worker(wait=False)
    jobs.check(batch)


def test_a_waiting_client_is_told_when_redis_comes_back_empty(stack, jobs):
    with Client(stack.start_redis().url) as client:
        waiting = in_background(client.submit(jobs.path).wait, PATIENCE)
        stack.server.kill()
        stack.start_redis()
        with pytest.raises(UnknownBatchError, match="Redis lost it"):
            waiting.result()


def test_an_upload_is_told_when_redis_lost_its_start(running, jobs):
    def interrupted():
        for number in range(100_000):
            if number == 50_000:
                running.redis.flushall()
            yield {"dart_result": "1S2S3S"}

    with pytest.raises(UnknownBatchError):
        running.client.submit(interrupted())
    assert batch_keys(running) == []


def test_a_producer_is_told_when_redis_goes_back_to_the_middle_of_its_upload(stack, jobs):
    def saved_half_way():
        for number in range(100_000):
            if number == 50_000:
                stack.redis.save()
            yield {"dart_result": "1S2S3S"}

    with Client(stack.start_redis().url) as client:
        batch = client.submit(saved_half_way())
        stack.server.kill()
        stack.start_redis()
        for wait in (batch.wait, lambda timeout: next(batch.results(timeout=timeout))):
            with pytest.raises(UnknownBatchError, match="lost the end"):
                wait(PATIENCE)


def test_a_reader_is_told_when_redis_goes_back_to_the_middle_of_a_finished_batch(stack, rig, jobs):
    with Client(stack.start_redis().url) as client:
        rig.set("j500.hold")
        worker, batch = rig.start_worker(), client.submit(jobs.path)
        rig.holder("j500")
        stack.redis.save()
        rig.release("j500")
        batch.wait(PATIENCE)
        worker.kill()
        outcomes = client.batch(batch.id).results(wait=False)
        next(outcomes)
        stack.server.kill()
        stack.start_redis()
        with pytest.raises(UnknownBatchError, match="Redis lost them"):
            list(outcomes)


def test_a_stream_does_not_expire_under_a_slow_reader(running, monkeypatch):
    monkeypatch.setattr("dartcrane.client.stream.RENEW_SECONDS", 0.1)
    with running.client.stream([{"dart_result": "1S2S3S"}]) as batch:
        expiry = eventually(lambda: (status := batch.status()).ended and status.expires_at)
        eventually(lambda: batch.status().expires_at > expiry)
