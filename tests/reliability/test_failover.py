"""A replica takes over, and the old primary stays reachable or dies."""

import signal
from urllib.parse import quote

import pytest

from dartcrane import Client
from dartcrane.errors import RedisUnavailableError, SettingsError
from dartcrane.store.server import Server
from tests.failover import Failover, Node, sentinel_url, start_replica, start_sentinels
from tests.neighbour import Producer
from tests.reliability.conftest import JOB, PATIENCE, RESULT, in_background
from tests.stack import eventually, free_port

PASSWORD = "s3cr3t:@/,?#"
ENCODED = quote(PASSWORD, safe="")


@pytest.fixture
def failover(stack):
    return Failover(stack.start_redis())


def test_worker_writer_and_reader_all_leave_a_demoted_primary(stack, failover, rig, jobs):
    rig.set("j500.hold")
    worker = rig.start_worker(url=failover.url)
    with Client(failover.url) as writer, Client(failover.url) as reader, Client(failover.url) as poller:
        with Producer(failover.url) as app:  # so that the result backend has a connection too
            assert app.send_task("dartcrane.score", [JOB], queue="dartcrane").get(10)["result"] == RESULT
        batch = writer.submit(jobs.path)
        waiting = in_background(reader.batch(batch.id).wait, PATIENCE)
        assert poller.batch(batch.id).status().state != "done"
        rig.holder("j500")
        failover.switch(replicate=False)
        rig.release("j500")
        assert writer.score(JOB, timeout=PATIENCE).result == RESULT
        assert waiting.result().state == "done"
        eventually(lambda: poller.batch(batch.id).status().state == "done")
        jobs.check(batch)
    with Producer(failover.url) as app:
        handles = [app.send_task("dartcrane.score", [JOB], queue="dartcrane") for _ in range(4)]
        assert [handle.get(PATIENCE)["result"] for handle in handles] == [RESULT] * 4
    assert worker.popen.poll() is None


def test_a_server_that_refuses_writes_is_never_healthy(stack, failover):
    stack.start_worker()
    server = Server(stack.url)
    server.check_writable()
    eventually(lambda: stack.run("health").returncode == 0)
    on_the_replica = stack.run("health", redis_url=f"redis://127.0.0.1:{failover.replica.port}/0")
    assert (on_the_replica.returncode, b"read-only" in on_the_replica.stdout) == (1, True)
    failover.switch()
    with pytest.raises(RedisUnavailableError, match="read-only"):
        server.check_writable()


def test_a_batch_is_not_accepted_before_it_has_reached_a_replica(failover, jobs):
    with Client(failover.url) as client:
        failover.replica.process.signal_group(signal.SIGSTOP)
        submitted = in_background(client.submit, jobs.path)
        eventually(lambda: submitted.done() or failover.primary.redis.info("clients")["blocked_clients"])
        assert not submitted.done()
        failover.replica.process.signal_group(signal.SIGCONT)
        batch = submitted.result(PATIENCE)
    assert failover.replica.redis.exists(f"dartcrane:batch:{batch.id}")


def test_three_sentinels_lead_everyone_to_the_new_primary(stack, rig, jobs):
    stack.start_redis("--requirepass", PASSWORD)
    primary = Node(stack.port, stack.server, PASSWORD)
    replica = start_replica(stack, primary, PASSWORD)
    sentinels = start_sentinels(stack, primary, PASSWORD, own_password=True)
    url = sentinel_url(sentinels, ENCODED, database=2).replace("@", f"@127.0.0.1:{free_port()},")
    rig.set("j500.hold")
    with Client(url) as client:
        batch = client.submit(jobs.path)
        worker = rig.start_worker(url=url)
        rig.holder("j500")
        for sentinel in sentinels:
            eventually(lambda node=sentinel: node.redis.sentinel_master("scores")["num-other-sentinels"] == 2)
        stack.server.kill()
        rig.release("j500")
        jobs.check(batch)
        assert client.score(JOB).result == RESULT
    assert replica.redis.info()["role"] == "master"
    assert "db2" in replica.redis.info()
    assert "s3cr3t" not in worker.log.read_text()


def test_a_primary_whose_replica_was_promoted_accepts_nothing_while_the_sentinels_still_name_it(stack):
    stack.start_redis("--requirepass", PASSWORD)
    primary = Node(stack.port, stack.server, PASSWORD)
    replica = start_replica(stack, primary, PASSWORD)
    [sentinel] = start_sentinels(stack, primary, PASSWORD, count=1)
    eventually(lambda: "'master-link-status': 'ok'" in str(sentinel.redis.sentinel_slaves("scores")))
    replica.redis.execute_command("REPLICAOF NO ONE")
    eventually(lambda: not primary.redis.info("replication")["connected_slaves"])
    with pytest.raises(RedisUnavailableError, match="no replica"):
        Server(sentinel_url([sentinel], ENCODED)).await_replica()


@pytest.mark.parametrize(
    "rest",
    [
        "s3cr3t",
        "h:1",
        "h/scores",
        "h:1,/scores",
        "h:1/scores/x",
        ":s3/cr3t@h:1/scores",
        ":s3cr3t#@h:1/scores",
    ],
)
def test_a_bad_sentinel_url_is_refused_and_not_shown(rest):
    with pytest.raises(SettingsError, match=r"redis\+sentinel://\[USER") as refusal:
        Client(f"redis+sentinel://{rest}")
    assert "cr3t" not in str(refusal.value)
