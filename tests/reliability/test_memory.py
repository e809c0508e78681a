"""A Redis that is small, full, or not to be trusted."""

import os
import random
import signal
import string
import time
from io import BytesIO
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from dartcrane import Client
from dartcrane.errors import RedisFullError
from tests.reliability.conftest import JOB, PATIENCE, RESULT, Jobs, batch_keys, in_background, plain_celery
from tests.stack import assert_right, dartcrane, eventually

LIMIT = 16 << 20


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    jobs = Jobs(tmp_path_factory.mktemp("large") / "large.jsonl", 650_000)
    assert jobs.path.stat().st_size > 3 * LIMIT
    return jobs


@pytest.fixture
def client(stack):
    with Client(stack.start_redis("--maxmemory", LIMIT).url) as client:
        yield client


@pytest.fixture
def little_patience(monkeypatch):
    monkeypatch.setattr("dartcrane.client.upload.NO_ROOM_SECONDS", 2)


def refusals(stack):
    return stack.redis.info("errorstats").get("errorstat_OOM", 0)


def test_a_file_larger_than_redis_goes_through_and_never_fills_it(stack, client, large):
    stack.start_worker(2)
    done = stack.run("score", large.path)
    assert_right(done.stdout, large.answers)
    assert batch_keys(stack) == []
    large.check(client.batch(stack.run("submit", large.path).stdout.decode().strip()))  # outcomes are smaller
    assert not refusals(stack)


def test_submit_fails_clearly_where_room_cannot_come_and_harms_no_other_batch(stack, client, large, jobs):
    other = client.submit(jobs.path)
    before = sorted(batch_keys(stack))
    done = stack.run("submit", large.path)
    assert (done.returncode, done.stdout) == (3, b"")
    assert "no room" in done.stderr
    assert "start a worker" in done.stderr
    assert sorted(batch_keys(stack)) == before
    assert not refusals(stack)
    stack.start_worker()
    jobs.check(other)


@pytest.mark.usefixtures("little_patience")
def test_other_peoples_single_jobs_do_not_keep_an_upload_hoping_for_room(stack, client, jobs):
    stack.redis.setrange("ballast", int(LIMIT * 0.6), "x")
    stack.start_worker(wait=False)
    submit = in_background(client.submit, jobs.path)
    eventually(lambda: "room" in [batch.waiting_for for batch in client.status().batches])
    eventually(lambda: client.score(JOB).result != RESULT or submit.done(), PATIENCE)
    with pytest.raises(RedisFullError, match="delete finished batches"):
        submit.result(0)


def test_an_upload_outlives_a_moment_when_redis_is_full(stack, client, jobs):
    stack.redis.setrange("ballast", LIMIT, "x")
    submit = in_background(client.submit, jobs.path)
    eventually(lambda: "cmdstat_evalsha" in stack.redis.info("commandstats"))  # it has been refused
    stack.redis.delete("ballast")
    assert submit.result().status().total == len(jobs.answers)


@pytest.mark.usefixtures("little_patience")
def test_an_outage_does_not_use_up_an_uploads_wait_for_room(stack, client, jobs):
    stack.redis.setrange("ballast", int(LIMIT * 0.6), "x")
    submit = in_background(client.submit, jobs.path)
    eventually(lambda: "room" in [batch.waiting_for for batch in client.status().batches])
    stack.server.signal_group(signal.SIGSTOP)
    time.sleep(3)  # the outage under test
    stack.server.signal_group(signal.SIGCONT)
    looks = stack.redis.info("commandstats")["cmdstat_evalsha"]["calls"]
    eventually(
        lambda: submit.done() or stack.redis.info("commandstats")["cmdstat_evalsha"]["calls"] > looks + 20
    )
    stack.redis.delete("ballast")
    assert submit.result().status().total == len(jobs.answers)


def test_outcomes_that_would_fill_redis_wait_for_room_and_are_scored_once(stack, client, monkeypatch):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", str(2 << 20))
    with Client(stack.url) as client:
        typos = "\n".join(random.Random(0).choices(string.ascii_letters, k=20_000))
        batch = client.submit(BytesIO(f"1S2D3T\n{typos}".encode()), format="txt")
        while stack.redis.info("memory")["used_memory"] < LIMIT * 0.9:
            stack.redis.rpush("ballast", os.urandom(1 << 16))
        stack.start_worker()
        eventually(lambda: batch.status().waiting_for == "room")
        stack.redis.delete("ballast")
        assert (batch.wait(PATIENCE).rejected, client.status().recoveries) == (20_000, 0)


def test_sending_a_whole_batch_again_needs_no_room(stack, client, jobs):
    batch = client.submit(jobs.path, key="nightly")
    stack.redis.setrange("ballast", int(LIMIT * 0.6), "x")
    assert client.submit(jobs.path, key="nightly").id == batch.id


def test_a_plain_message_taken_from_a_full_redis_is_not_lost(stack, client):
    stack.start_worker()
    with plain_celery(stack.url) as app:
        plain = app.send_task("dartcrane.score", [JOB], queue="aside")
        stack.redis.pipeline().setrange("ballast", LIMIT, "x").rpoplpush("aside", "dartcrane").execute()
        eventually(lambda: not stack.redis.llen("dartcrane") and refusals(stack))
        stack.redis.delete("ballast")
        assert plain.get(PATIENCE)["result"] == RESULT


def test_jobs_that_timed_out_leave_no_messages(stack, client):
    with pytest.raises(TimeoutError):
        client.score(JOB, timeout=0.2)
    assert stack.redis.keys("dartcrane*") == []


def test_work_outlives_a_redis_that_someone_else_filled(stack, client, rig, jobs):
    rig.set("j500.hold")
    rig.set("single.hold")
    worker = rig.start_worker(2)
    with plain_celery(stack.url) as app:
        plain = app.send_task("dartcrane.score", [JOB], queue="dartcrane")
        rig.holder("single")
        batch, spare = client.submit(jobs.path), client.submit(jobs.path)
        rig.holder("j500")
        stack.redis.setrange("ballast", LIMIT, "x")
        rig.release("j500", "single")
        worker.await_log("is full")
        refused = stack.run("submit", jobs.path, outage_seconds=0)
        assert (refused.returncode, "maxmemory" in refused.stderr) == (3, True)
        assert stack.run("status", batch.id).returncode == 0
        assert stack.run("delete", spare.id).returncode == 0  # the remedy that the message names
        stack.redis.delete("ballast")
        jobs.check(batch)
        assert plain.get(PATIENCE)["result"] == RESULT


def assert_refused(url, jobs, remedy):
    commands = [["worker"], ["submit", jobs.path], ["score", jobs.path]]
    for run in [in_background(dartcrane, *command, redis_url=url) for command in commands]:
        assert run.result().returncode == 3
        assert remedy in run.result().stderr


def test_a_redis_that_would_evict_is_refused_with_the_remedy(stack, jobs):
    stack.start_redis("--maxmemory", LIMIT, "--maxmemory-policy", "volatile-lru")
    assert_refused(stack.url, jobs, "set maxmemory-policy to noeviction")
    assert batch_keys(stack) == []


class OldRedis(BaseRequestHandler):
    def handle(self):
        info = b"# Server\r\nredis_version:6.0.16\r\n"
        while self.request.recv(4096):
            self.request.sendall(b"$%d\r\n%s\r\n" % (len(info), info))


def test_a_redis_that_is_too_old_is_refused_with_the_remedy(jobs):
    with ThreadingTCPServer(("127.0.0.1", 0), OldRedis) as server:
        in_background(server.serve_forever)
        try:
            assert_refused(f"redis://127.0.0.1:{server.server_address[1]}", jobs, "upgrade it to 6.2")
        finally:
            server.shutdown()
