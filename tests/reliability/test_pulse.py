"""A worker's main process: what it asks of Redis, what it takes for a stall, and how it stops."""

import os
import signal
import sys
import time
from collections import Counter

from tests.neighbour import Producer
from tests.reliability.conftest import JOB, PATIENCE, RESULT, Jobs
from tests.stack import environment, eventually, is_running

SLOW_SECONDS = 5.5  # more beats than a worker waits for a pop or for a stopped process

WORKER_SHORT_OF_MEMORY = """
from dartcrane import scoring
from dartcrane.cli import main
from dartcrane.formats import objects


def greedy(real, word):
    def work(subject, **options):
        if word in repr(subject):
            raise MemoryError
        return real(subject, **options)

    return work


scoring.score_chunk = greedy(scoring.score_chunk, "in scoring")
objects.single_chunk = greedy(objects.single_chunk, "before scoring")
main()
"""


def bulk_jobs(folder):
    """Too many to go ahead of other batches, in the process that is kept for small work."""
    return Jobs(folder / "bulk.jsonl", 6000)


def commands_sent(stack, seconds):
    """What clients send in that time, without what their scripts do."""
    names = Counter()
    with stack.redis.monitor() as monitor:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            command = monitor.next_command()
            if command["client_type"] != "lua":
                names[command["command"].split()[0]] += 1
    return names


def test_an_idle_worker_sends_a_few_commands_a_second(running):
    sent = commands_sent(running, seconds=2)
    assert sent.total() <= 12, sent


def test_a_slow_chunk_is_no_stall_and_delays_no_single_job(stack, client, rig):
    jobs = bulk_jobs(stack.folder)
    rig.set("j500.hold")
    worker = rig.start_worker(1)
    batch, children = client.submit(jobs.path), worker.children()
    rig.holder("j500")
    assert client.score(JOB, timeout=PATIENCE).result == RESULT
    time.sleep(SLOW_SECONDS)
    assert [status.processes for status in client.status().workers] == [1]
    rig.release("j500")
    jobs.check(batch)
    assert (worker.children(), client.status().recoveries) == (children, 0)


def test_sigterm_finishes_the_chunk_in_hand_and_exits(stack, client, rig):
    jobs = bulk_jobs(stack.folder)
    rig.set("j500.hold")
    batch, worker = client.submit(jobs.path), rig.start_worker()
    rig.holder("j500")
    worker.popen.terminate()
    eventually(lambda: client.status().workers == [])
    rig.release("j500")
    assert worker.popen.wait(PATIENCE) == 0
    assert "j500" in [outcome.id for outcome in batch.results(wait=False)]
    assert batch.status().state == "running"
    stack.start_worker(wait=False)
    jobs.check(batch)


def test_idle_pool_processes_that_are_frozen_are_replaced_and_their_messages_run(stack, client, jobs):
    worker = stack.start_worker()
    frozen = worker.children()
    for child in frozen:
        os.kill(child, signal.SIGSTOP)
    with Producer(stack.url) as app:
        handle = app.send_task("dartcrane.score", [JOB], queue="dartcrane")
        jobs.check(client.submit(jobs.path))
        assert handle.get(PATIENCE)["result"] == RESULT
    eventually(lambda: not any(map(is_running, frozen)))


def test_a_worker_connects_to_a_redis_that_is_full(stack, client):
    stack.redis.config_set("maxmemory", 1)
    worker = stack.start_worker(wait=False).await_log("is consuming", 15)
    stack.redis.config_set("maxmemory", 0)
    assert client.score(JOB).result == RESULT
    assert "Traceback" not in worker.log.read_text()


def test_a_plain_job_that_runs_out_of_memory_costs_only_itself(stack, client):
    command = [sys.executable, "-c", WORKER_SHORT_OF_MEMORY, "worker", "-c", 1]
    worker = stack.start(*command, env=environment(redis_url=stack.url))
    with Producer(stack.url) as app:
        many = app.send_task("dartcrane.score_many", [[JOB, JOB | {"id": "in scoring"}]], queue="dartcrane")
        good, bad = many.get(20)
        assert (good["result"], bad["error"]["code"]) == (RESULT, "crashed")
        one = app.send_task("dartcrane.score", [JOB | {"id": "before scoring"}], queue="dartcrane")
        assert isinstance(one.get(20, propagate=False), MemoryError)
    assert client.score(JOB).result == RESULT
    assert worker.popen.poll() is None
