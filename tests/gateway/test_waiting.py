"""Long polls, and callers who are slow."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from dartcrane import Client
from tests.gateway.harness import JOB, JSON_LINES, OUTCOME, Gateway, answer, head_of_answer, problem
from tests.stack import eventually


def test_a_long_poll_ends_with_its_time_or_with_its_batch(stack):
    with Gateway(stack.start_redis()) as gateway, ExitStack() as polls:
        scored, cancelled, deleted = (gateway.submit() for _ in range(3))
        paths = f"{scored}/results", cancelled, deleted
        scoring, cancelling, deleting = (
            polls.enter_context(gateway.begin("GET", f"{path}?wait=60")) for path in paths
        )
        waited = gateway.get(scored, params={"wait": 0.3})
        assert (waited.json()["state"], waited.json()["waiting_for"]) == ("queued", "workers")
        assert waited.elapsed.total_seconds() >= 0.25
        early = gateway.get(f"{scored}/results")
        assert (early.content, early.headers["Batch-State"]) == (b"", "queued")

        gateway.post(f"{cancelled}/cancel")
        assert answer(cancelling).json()["state"] == "cancelled"
        gateway.delete(deleted)
        problem(answer(deleting), 404)
        stack.start_worker()
        assert answer(scoring).json() == OUTCOME


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads in /proc")
def test_long_polls_hold_no_thread_and_end_when_the_gateway_stops(stack):
    with Gateway(stack.start_redis()) as gateway, ExitStack() as connections:
        batch = gateway.submit()
        polls = [connections.enter_context(gateway.begin("GET", f"{batch}?wait=60")) for _ in range(200)]
        assert gateway.get(batch).json()["state"] == "queued"
        assert len(list(Path(f"/proc/{gateway.process.popen.pid}/task").iterdir())) < 20
        with gateway.begin_upload(JOB * 2, len(JOB)) as upload:
            eventually(lambda: stack.redis.zcard("dartcrane:batches") == 2)
            gateway.process.popen.send_signal(signal.SIGTERM)
            assert {answer(poll).json()["state"] for poll in polls} == {"queued"}
            upload.sendall(JOB)
            assert answer(upload).json()["total"] == 2
        assert gateway.process.popen.wait(30) == 0
        assert "Traceback" not in gateway.log


def test_stalled_uploads_and_downloads_hold_up_nothing_else(running, gateway):
    batch = gateway.submit(b"1S1S1S\n" * 300_000, {"Content-Type": "text/plain"})
    gateway.get(batch, params={"wait": 60})
    with ExitStack() as connections, Client(running.url) as client:
        for _ in range(12):
            download = connections.enter_context(gateway.begin("GET", f"{batch}/results"))
            assert connections.enter_context(head_of_answer(download)).status == 200
        for _ in range(80):
            connections.enter_context(gateway.begin_upload(JOB, 5))
        eventually(lambda: sum(batch.state == "receiving" for batch in client.status().batches) >= 64)
        responses = [gateway.get(path, timeout=20) for path in ("/healthz", batch, f"{batch}/results")]
        assert [response.status_code for response in responses] == [200] * 3
        assert gateway.post("/v1/score", json={"dart_result": "1S1S1S"}).json()["result"] == 3
    assert gateway.outcomes(gateway.submit()).json() == OUTCOME


def test_with_no_worker_and_no_room_the_answer_is_to_try_again(stack):
    """Each takes ten seconds to give up, so they wait side by side, in two databases."""
    stack.start_redis("--maxmemory", "16mb")
    with (
        Gateway(stack) as gateway,
        Gateway(stack, redis_url=stack.url.removesuffix("0") + "1") as other,
        ThreadPoolExecutor() as threads,
    ):
        single = threads.submit(other.post, "/v1/score", json={"dart_result": "1S1S1S"})
        upload = gateway.post("/v1/batches", content=JOB * 400_000, headers=JSON_LINES)
        assert "no room" in problem(upload, 503)
        assert "no worker is alive" in problem(single.result(), 503)
        assert stack.redis.keys("dartcrane:batch:*") == []
