"""No work stops or repeats without a fault, and the ledger's costs grow with nothing."""

from io import BytesIO

import pytest

from dartcrane import Client
from dartcrane.chunk import Output
from dartcrane.store import fleet, keys, service, uploads, work
from dartcrane.store.server import Server
from tests.reliability.conftest import JOB, PATIENCE, RESULT, Jobs, commands_so_far
from tests.stack import eventually

ONE_SCORED = work.Finished({"scored": 1, "rejected": 0, "mismatched": 0}, lines=1)


@pytest.fixture
def server(stack, client):
    return Server(stack.url)


def add_batch(server, chunks, lines=1):
    """A batch whose chunks only the ledger will look at."""
    batch = uploads.NewBatch(uploads.new_id(), "stored", 3600, 1, Output())
    uploads.open_batch(server, batch)
    for first in range(0, chunks, 500):
        uploads.append(
            server, batch.id, first, [uploads.Entry(b"{}", lines=lines)] * min(500, chunks - first)
        )
    uploads.seal(server, batch.id, chunks, is_small=False)
    return batch.id


def test_a_distant_worker_finishes_many_batches_and_repeats_none(stack, client):
    batches = [client.submit([JOB]) for _ in range(100)]
    worker = stack.start_worker(2, redis_url=stack.start_network(delay=0.1).url)
    assert [batch.wait(PATIENCE).scored for batch in batches] == [1] * 100
    assert (client.status().recoveries, worker.log.read_text().count("is consuming")) == (0, 1)


def test_chunks_that_wait_long_for_busy_workers_are_not_taken_for_lost(client, rig, tmp_path):
    jobs = Jobs(tmp_path / "one.jsonl", 1)
    rig.set("j0.slow", "0.4")
    batches = [client.submit(jobs.path) for _ in range(60)]
    rig.start_worker()
    rig.start_worker()
    for batch in batches:
        jobs.check(batch)
    assert client.status().recoveries == 0


def test_a_job_that_takes_longer_than_a_lease_is_scored_once(client, rig):
    rig.set("single.slow", "4")
    rig.start_worker()
    assert client.score(JOB, timeout=PATIENCE).result == RESULT
    assert client.status().recoveries == 0


def test_a_clock_that_steps_back_delays_no_recovery(stack, client, rig, jobs):
    rig.set("j500.hold")
    worker, batch = rig.start_worker(), client.submit(jobs.path)
    rig.holder("j500")
    worker.kill()
    for key in (keys.LEASES, keys.WORKERS):  # they are then as far ahead as after a step of an hour
        for member in stack.redis.zrange(key, 0, -1):
            stack.redis.zincrby(key, 3_600_000, member)
    stack.start_worker(wait=False)
    jobs.check(batch)
    eventually(lambda: client.status().worker_processes == 1)


def test_no_step_costs_more_with_ten_times_the_batches_chunks_and_workers(stack, client, server):
    def costs(scale):
        stack.redis.flushall()
        for _ in range(50 * scale):
            add_batch(server, 2)
        large, spare = add_batch(server, 2000 * scale), add_batch(server, 2)
        for number in range(100 * scale):
            fleet.beat(server, f"host:{number}", "host", 1)
        steps = {
            "sweep": lambda: (
                stack.redis.hdel(keys.FLEET, "chosen_at") and fleet.beat(server, "host:0", "host", 1)
            ),
            "work": lambda: work.commit(
                server, work.claim(server, "bulk"), ONE_SCORED, "w", 1, then_claim=None
            ),
            "status": client.batch(large).status,
            "metrics": lambda: service.status(server, with_batches=False),
            "delete": client.batch(spare).delete,
        }
        found = {}
        for name, step in steps.items():
            before = commands_so_far(stack)
            step()
            found[name] = commands_so_far(stack) - before
        return found

    small, large = costs(1), costs(10)
    assert {name: cost for name, cost in large.items() if cost > small[name] + 2} == {}


def test_a_large_batch_leaves_the_backlog_in_steps_and_takes_no_other_with_it(stack, client, server):
    add_batch(server, 3)
    large = add_batch(server, 5500)
    before = stack.redis.info("commandstats")["cmdstat_evalsha"]["calls"]
    client.batch(large).cancel()
    assert stack.redis.info("commandstats")["cmdstat_evalsha"]["calls"] - before == 6
    assert (stack.redis.zcard(keys.BACKLOG), client.status().backlog_jobs) == (3, 3)


def test_many_chunks_behind_a_late_one_become_readable_in_steps(client, server):
    batch = client.batch(add_batch(server, 1000))
    late = work.claim(server, "bulk")
    claim = work.claim(server, "bulk")
    while claim:
        claim = work.commit(server, claim, ONE_SCORED, "worker", 1, then_claim="bulk")
    work.commit(server, late, ONE_SCORED, "worker", 1, then_claim=None)
    assert 0 < batch.status().scored < 1000
    for _ in range(3):
        assert work.claim(server, "bulk") is None
    assert (batch.status().state, batch.status().scored) == ("done", 1000)


def test_a_batch_that_expired_unfinished_leaves_the_backlog(stack, client, server):
    stack.redis.delete(*keys.of_batch(add_batch(server, 2500)))
    stack.start_worker()
    eventually(lambda: not stack.redis.exists(keys.BACKLOG))
    assert client.status().backlog_jobs == 0


def test_round_numbers_are_stored_whole_and_read_as_some_redis_versions_stored_them(stack, client, server):
    batch = client.batch(add_batch(server, 1, lines=100_000_000))
    record = keys.of_batch(batch.id).record
    assert stack.redis.hget(record, "total") == b"100000000"
    stack.redis.hset(record, "total", "1e+8")
    assert batch.status().total == 100_000_000


def test_an_offset_far_into_a_batch_costs_few_commands(running, monkeypatch):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", "1")
    with Client(running.url) as client:
        batch = client.submit(BytesIO(b'{"dart_result":"1S2D3T"}\n' * 1200))
        batch.wait(PATIENCE)
        before = running.redis.info("commandstats")["cmdstat_hmget"]["calls"]
        assert [outcome.row for outcome in batch.results(offset=1100, limit=2)] == [1101, 1102]
        assert running.redis.info("commandstats")["cmdstat_hmget"]["calls"] - before < 30


def test_a_batch_goes_on_when_one_attempt_finishes_the_chunk_that_another_gave_back(server):
    add_batch(server, 2)
    claim = work.claim(server, "bulk")
    work.give_back(server, claim)
    assert work.commit(server, claim, ONE_SCORED, "w", 1, then_claim="bulk").chunk == 1
