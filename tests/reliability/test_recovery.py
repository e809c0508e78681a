"""Each fault strikes while a worker has a chunk of a batch, and a `Client.score` job, in hand."""

import os
import signal
import time

import pytest

from dartcrane.store.keys import BULK_QUEUE, JUNK, SMALL_QUEUE
from dartcrane.store.server import SOCKET_TIMEOUT
from tests.chaos.junk import RUBBISH, junk
from tests.chaos.load import CHUNK_BYTES, Load, verdict
from tests.reliability.conftest import JOB, PATIENCE, RESULT, in_background
from tests.stack import eventually

HOUR = 3600


class InHand:
    def __init__(self, stack, client, rig, jobs):
        self.rig, self.jobs = rig, jobs
        self.network = stack.start_network()
        self.worker = rig.start_worker(2, url=self.network.url)
        rig.set("j500.hold")
        rig.set("single.hold")
        self.single = in_background(client.score, JOB, timeout=PATIENCE)
        self.holders = [rig.holder("single")]
        self.batch = client.submit(jobs.path)
        self.holders.append(rig.holder("j500"))

    def release(self):
        self.rig.release("single", "j500")

    def check(self):
        assert self.single.result().result == RESULT
        self.jobs.check(self.batch)


@pytest.fixture
def work(stack, client, rig, jobs):
    return InHand(stack, client, rig, jobs)


def alive(client):
    return [int(worker.name.rpartition(":")[2]) for worker in client.status().workers]


def test_a_killed_workers_jobs_are_done_by_another_whatever_its_clock_says(work, rig):
    work.worker.kill()
    rig.start_worker(skew=-HOUR)
    work.check()


def test_a_worker_replaces_killed_pool_processes_and_redoes_their_jobs(work):
    for holder in work.holders:
        os.kill(holder, signal.SIGKILL)
    work.check()


@pytest.mark.parametrize("part", ["worker", "network"], ids=["frozen", "cut off"])
def test_a_silent_workers_jobs_are_done_by_another_and_its_late_answers_change_nothing(
    work, stack, client, part
):
    getattr(work, part).signal_group(signal.SIGSTOP)
    work.release()
    other = stack.start_worker()
    work.check()
    eventually(lambda: alive(client) == [other.popen.pid])
    other.kill()
    getattr(work, part).signal_group(signal.SIGCONT)
    work.jobs.check(client.submit(work.jobs.path))
    work.jobs.check(work.batch)
    totals = client.status()
    assert totals.scored + totals.rejected == 2 * len(work.jobs.answers) + 1


def test_a_worker_whose_connections_went_silent_makes_new_ones(work):
    work.network.signal_group(signal.SIGUSR1)
    work.release()
    work.check()


def test_a_worker_whose_pool_is_frozen_replaces_it(work, client):
    for holder in work.holders:
        os.kill(holder, signal.SIGSTOP)
    work.worker.await_log("no progress")
    work.check()
    assert alive(client) == [work.worker.popen.pid]


def test_a_worker_that_cannot_consume_does_not_count_as_alive_and_recovers(stack, client, jobs):
    worker = stack.start_worker()
    stack.redis.execute_command("ACL SETUSER default -brpop")
    worker.await_log("Connection to broker lost")
    batch = client.submit(jobs.path)
    eventually(lambda: batch.status().waiting_for == "workers")
    stack.redis.execute_command("ACL SETUSER default +brpop")
    jobs.check(batch)
    eventually(lambda: alive(client) == [worker.popen.pid])


def test_workers_and_waiting_clients_outlive_a_killed_redis(work, stack):
    waiting = in_background(work.batch.wait, PATIENCE)
    stack.server.kill()
    work.release()
    work.worker.await_log("trying again")
    stack.start_redis()
    work.check()
    assert waiting.result().state == "done"
    assert "Deprecation" not in work.worker.log.read_text()


def test_workers_and_waiting_clients_outlive_a_frozen_redis(work, stack):
    waiting = in_background(work.batch.wait, PATIENCE)
    stack.server.signal_group(signal.SIGSTOP)
    work.release()
    time.sleep(SOCKET_TIMEOUT + 1)  # the outage under test
    stack.server.signal_group(signal.SIGCONT)
    work.check()
    assert waiting.result().state == "done"


def test_work_goes_on_after_redis_refused_writes_for_a_while(work, stack):
    stack.redis.config_set("min-replicas-to-write", 1)
    work.release()
    eventually(lambda: "errorstat_NOREPLICAS" in stack.redis.info("errorstats"))
    stack.redis.config_set("min-replicas-to-write", 0)
    work.check()


def test_the_loads_check_notices_each_kind_of_harm():
    outcomes = [{"row": row, "id": f"j{row - 1}", "result": 5} for row in (1, 1, 3, 4)]
    assert verdict(outcomes, [5, 5, 5, 6]) == {"jobs": 4, "lost": 1, "doubled": 1, "wrong": 1}


def test_nothing_is_lost_when_redis_is_killed_under_full_load(stack, client, monkeypatch):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", str(CHUNK_BYTES))
    worker = stack.start_worker(2)
    with Load(stack.url, stack.folder) as load:
        for _ in range(2):
            eventually(lambda before=load.tally["batches"]: load.tally["batches"] > before, PATIENCE)
            eventually(lambda: stack.redis.llen(BULK_QUEUE))  # so every process has its hands full
            stack.server.kill()
            stack.start_redis()
    assert (load.failures, load.harm) == ([], {"lost": 0, "doubled": 0, "wrong": 0})
    eventually(lambda: alive(client) == [worker.popen.pid])


def test_deleted_messages_are_published_again(stack, client, jobs):
    batch, single = client.submit(jobs.path), in_background(client.score, JOB)
    eventually(lambda: client.status().backlog_jobs == len(jobs.answers) + 1)
    assert stack.redis.delete(BULK_QUEUE, SMALL_QUEUE) == 2
    stack.start_worker()
    assert single.result().result == RESULT
    jobs.check(batch)


def test_a_single_job_outlives_a_redis_that_lost_everything(stack, client):
    single = in_background(client.score, JOB)
    eventually(lambda: stack.redis.llen(SMALL_QUEUE))
    stack.redis.flushall()
    stack.start_worker()
    assert single.result().result == RESULT


def test_junk_on_the_queues_stops_no_worker(stack, client, jobs):
    worker = stack.start_worker()
    queues = "dartcrane", BULK_QUEUE, SMALL_QUEUE
    for queue in queues:
        stack.redis.lpush(queue, *junk(), *RUBBISH)
    single = in_background(client.score, JOB)
    jobs.check(client.submit(jobs.path))
    assert single.result().result == RESULT
    eventually(lambda: not stack.redis.exists(*queues, "dartcrane.unacked"), PATIENCE)
    assert b"hello" in stack.redis.lrange(JUNK, 0, -1)
    assert worker.log.read_text().count("is consuming") == 1
