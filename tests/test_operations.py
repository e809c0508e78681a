"""What an operator sees: status, health, logs, the backlog key and metrics."""

import json
import re
import signal
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from dartcrane import Client
from dartcrane.store import fleet, keys, work
from dartcrane.store.server import Server
from tests.gateway.harness import JOB, Gateway
from tests.stack import eventually, parsed

BACKLOG = "dartcrane:backlog"
TIME = r"\d\d-\d\d \d\d:\d\d"
MIXED = JOB * 3 + b'{"dart_result": "11S2D3T"}\n' * 2 + b'{"dart_result": "1S1S1S", "expected": 4}\n'


def submit(stack, jobs=MIXED, **settings):
    return stack.run("submit", "-", stdin=jobs, **settings).stdout.decode().strip()


def shown(stack, *arguments):
    done = stack.run("status", *arguments)
    assert done.returncode == 0
    return " ".join(done.stdout.decode().split())


def metrics(gateway):
    families = text_string_to_metric_families(gateway.get("/metrics").text)
    return {
        " ".join([sample.name.removeprefix("dartcrane_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def test_status_follows_a_batch_from_waiting_to_done(stack):
    stack.start_redis("--maxmemory", "64mb")
    assert "no batches" in shown(stack)
    batch_id = submit(stack)
    service = shown(stack)
    for fact in ("6 jobs in 1 chunk,", "of 64 MiB", f"{batch_id} {TIME} queued 0 6 no workers"):
        assert re.search(fact, service)
    assert "start one with `dartcrane worker`" in shown(stack, batch_id)

    watch = stack.start_dartcrane("status", batch_id, "--watch", "--json")
    eventually(watch.log.read_bytes)
    worker = stack.start_worker(2)
    assert watch.popen.wait(60) == 0
    first, *_, last = parsed(watch.log.read_bytes())
    assert (first["waiting_for"], last["waiting_for"], last["state"]) == ("workers", None, "done")
    assert "scored 4 rejected 2 (2 out_of_range) mismatched 1" in shown(stack, batch_id)
    assert f":{worker.popen.pid} 2 " in shown(stack)
    service = json.loads(stack.run("status", "--json").stdout)
    assert (service["backlog_jobs"], service["scored"], service["max_memory"]) == (0, 4, 64 << 20)


def test_status_lists_a_waiting_batch_however_many_came_after_it(stack):
    with Client(stack.start_redis().url) as client:
        waiting = client.submit([{}])
        for _ in range(120):
            client.submit([{}]).cancel()
    assert re.search(f"{waiting.id} {TIME} queued", shown(stack))


def test_a_batch_says_that_it_waits_for_its_upload_and_then_for_room(stack):
    stack.start_redis("--maxmemory", "64mb").start_worker()
    content = JOB * 82_000  # just over 3 MiB
    with Gateway(stack) as gateway, gateway.begin_upload(content, 3 << 20) as upload:
        with Client(stack.url) as client:
            [batch] = eventually(lambda: [b for b in client.status().batches if b.waiting_for == "upload"])
            eventually(lambda: "the upload is still open" in shown(stack, batch.id))
        stack.redis.setrange("ballast", 40 << 20, "x")
        upload.sendall(content[3 << 20 :])
        eventually(lambda: "Redis is full" in shown(stack, batch.id))
        stack.redis.delete("ballast")
        assert gateway.get(f"/v1/batches/{batch.id}?wait=60").json()["scored"] == 82_000


def test_watching_outlasts_an_outage_and_ends_on_ctrl_c(stack):
    watch = stack.start_redis().start_dartcrane("status", "--watch")
    eventually(lambda: "no batches" in watch.log.read_text())
    stack.server.kill()
    eventually(lambda: "cannot reach Redis" in watch.log.read_text())
    batch_id = submit(stack.start_redis())
    eventually(lambda: batch_id in watch.log.read_text())
    watch.popen.send_signal(signal.SIGINT)
    assert watch.popen.wait(20) == 130
    assert "Traceback" not in watch.log.read_text()


def test_health_tells_whether_this_hosts_worker_is_consuming(stack):
    def verdict():
        done = stack.run("health")
        return done.returncode, done.stdout.decode().partition(":")[0]

    stack.start_redis()
    fleet.beat(Server(stack.url), "another-host:1", "another-host", 1)
    assert verdict() == (1, "unhealthy")
    worker = stack.start_worker()
    eventually(lambda: verdict() == (0, "healthy"))
    worker.signal_group(signal.SIGSTOP)
    eventually(lambda: verdict() == (1, "unhealthy"))
    worker.signal_group(signal.SIGCONT)
    eventually(lambda: verdict() == (0, "healthy"))
    stack.server.signal_group(signal.SIGSTOP)
    assert verdict() == (1, "unhealthy")
    stack.server.kill()
    assert verdict() == (1, "unhealthy")


def test_json_logs_have_a_line_a_batch_and_no_secret(stack):
    stack.start_redis("--requirepass", "redis-secret")
    stack.url = stack.url.replace("//", "//:redis-secret@")
    worker = stack.start_worker(log_format="json")
    with Gateway(stack, log_format="json", token="token-secret", chunk_bytes=1000) as gateway:
        gateway.headers["Authorization"] = "Bearer token-secret"
        batch_id = gateway.outcomes(gateway.submit(MIXED * 100)).url.path.split("/")[3]
        for _ in range(20):
            gateway.post("/v1/score", json={}).raise_for_status()
        eventually(lambda: b"finished batch" in worker.log.read_bytes())
        logs = worker.log.read_bytes() + gateway.process.log.read_bytes()
        stack.server.kill()
        refusal = gateway.get("/metrics").text
        eventually(lambda: b"trying again" in worker.log.read_bytes())

    news = [entry["message"] for entry in parsed(logs) if entry["level"] == "INFO"]
    assert len(news) == 6
    assert {f"{event} batch {batch_id}" for event in ("accepted", "started", "finished")} < set(news)
    worker.kill()
    assert "secret" not in worker.log.read_text() + gateway.log + refusal
    for entry in parsed(worker.log.read_bytes()):
        assert entry.keys() - {"exception"} == {"time", "level", "logger", "message"}


@pytest.mark.parametrize("ending", ["cancel", "delete"])
def test_the_backlog_key_counts_unfinished_chunks_and_not_messages(stack, ending):
    stack.start_redis()
    first, _ = (submit(stack, JOB * 30, chunk_bytes=len(JOB)) for _ in range(2))
    assert (stack.redis.type(BACKLOG), stack.redis.zcard(BACKLOG)) == (b"zset", 60)
    assert stack.redis.llen(keys.BULK_QUEUE) < 30
    stack.run(ending, first)
    assert stack.redis.zcard(BACKLOG) == 30


def test_a_batchs_name_is_in_its_status_and_in_the_log_line_of_each_event(stack):
    worker = stack.start_redis().start_worker()
    with Client(stack.url) as client:

        def open_until_scored():
            yield from [{"dart_result": "1S2D3T"}] * 50_000
            eventually(lambda: [batch.waiting_for for batch in client.status().batches] == ["upload"])

        finished = client.submit(open_until_scored(), name="week 1\nERROR")
        assert finished.wait(60).name == "week 1\nERROR"
        finished.delete()
        worker.signal_group(signal.SIGSTOP)
        cancelled = client.submit(Path(__file__).parents[1] / "examples" / "jobs.csv")
        cancelled.cancel()
        worker.signal_group(signal.SIGCONT)
    worker.await_log(f"cancelled batch {cancelled.id} ('jobs.csv')")
    for event in ("accepted", "started", "finished", "deleted"):
        assert f"{event} batch {finished.id} ('week 1\\nERROR')" in worker.log.read_text()


def test_metrics_follow_the_work(stack):
    with Gateway(stack.start_redis("--maxmemory", "64mb")) as gateway:
        batch = gateway.submit(MIXED)
        eventually(lambda: metrics(gateway)["oldest_waiting_seconds"] > 0)
        waiting = {"backlog_jobs": 6, "backlog_chunks": 1, "workers": 0, "redis_max_bytes": 64 << 20}
        assert metrics(gateway).items() >= waiting.items()

        work.claim(Server(stack.url), "bulk")  # and never finished, which makes for a recovery
        stack.start_worker(2)
        gateway.outcomes(batch)
        after = metrics(gateway)
    assert after.pop("redis_used_bytes") > 0
    assert after.pop("recoveries_total") >= 1
    assert after == waiting | {
        "jobs_total scored": 4,
        "jobs_total rejected": 2,
        "mismatches_total": 1,
        "backlog_jobs": 0,
        "backlog_chunks": 0,
        "oldest_waiting_seconds": 0,
        "workers": 1,
        "worker_processes": 2,
    }
    assert not stack.redis.exists(BACKLOG)
