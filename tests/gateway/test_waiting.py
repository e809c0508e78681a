"""Long polls, and downloads that follow their batch."""

import json
import signal
from contextlib import ExitStack
from http.client import IncompleteRead
from pathlib import Path

import pytest

from tests.gateway.harness import (
    JOB,
    JSON_LINES,
    OUTCOME,
    Gateway,
    answer,
    head_of_answer,
    problem,
    receiving,
)
from tests.stack import eventually, parsed


def test_a_wait_ends_with_its_time_or_with_its_batch(stack):
    with Gateway(stack.start_redis()) as gateway, ExitStack() as connections:

        def begin(path):
            return connections.enter_context(gateway.begin("GET", path))

        scored, cancelled, deleted = (gateway.submit() for _ in range(3))
        polls = {batch: begin(f"{batch}?wait=60") for batch in (cancelled, deleted)}
        polls[scored] = begin(f"{scored}/results?wait=60")
        follows = {batch: head_of_answer(begin(f"{batch}/results?follow=true")) for batch in polls}
        waited = gateway.post("/v1/batches?wait=0.3", content=JOB, headers=JSON_LINES)
        assert (waited.json()["state"], waited.json()["waiting_for"]) == ("queued", "workers")
        assert waited.elapsed.total_seconds() >= 0.25
        assert gateway.get(scored, params={"wait": 0.05}).json()["state"] == "queued"
        early = gateway.get(f"{scored}/results")
        assert (early.content, early.headers["Batch-State"]) == (b"", "queued")

        gateway.post(f"{cancelled}/cancel")
        assert answer(polls[cancelled]).json()["state"] == "cancelled"
        gateway.delete(deleted)
        problem(answer(polls[deleted]), 404)
        for batch in (cancelled, deleted):
            with pytest.raises(IncompleteRead):
                follows[batch].read()
        stack.start_worker()
        assert answer(polls[scored]).json() == OUTCOME
        assert json.loads(follows[scored].read()) == OUTCOME


def test_following_gives_outcomes_while_the_upload_is_still_open(running, gateway):
    content, key = (JOB[:-2] + b" " * 1000 + b"}\n") * 6000, {"Idempotency-Key": "followed"}
    with gateway.begin_upload(content, len(content) - 1, key) as upload:
        batch = receiving(running)
        with (
            gateway.begin("GET", f"{batch}/results?follow=true") as lines,
            gateway.begin("GET", f"{batch}/results?follow=true", {"Accept": "text/csv"}) as table,
        ):
            outcomes = head_of_answer(lines)
            assert json.loads(outcomes.readline()) == OUTCOME
            assert gateway.get(f"{batch}/results?follow=true&limit=1").json() == OUTCOME
            upload.sendall(content[-1:])
            assert [outcome["row"] for outcome in parsed(outcomes.read())] == list(range(2, 6001))
            assert answer(table).content == gateway.outcomes(batch, {"Accept": "text/csv"}).content


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads in /proc")
def test_waits_hold_no_thread_and_end_when_the_gateway_stops(stack):
    with Gateway(stack.start_redis()) as gateway, ExitStack() as connections:
        batch = gateway.submit()
        polls = [connections.enter_context(gateway.begin("GET", f"{batch}?wait=60")) for _ in range(100)]
        follows = [
            head_of_answer(connections.enter_context(gateway.begin("GET", f"{batch}/results?follow=true")))
            for _ in range(100)
        ]
        with gateway.begin_upload(JOB * 2, len(JOB)) as upload:
            assert gateway.get(batch).json()["state"] == "queued"
            assert len(list(Path(f"/proc/{gateway.process.popen.pid}/task").iterdir())) < 20
            gateway.process.popen.send_signal(signal.SIGTERM)
            assert {answer(poll).json()["state"] for poll in polls} == {"queued"}
            for follow in follows:
                with pytest.raises(IncompleteRead):
                    follow.read()
            upload.sendall(JOB)
            assert answer(upload).json()["total"] == 2
        assert gateway.process.popen.wait(30) == 0
        assert "Traceback" not in gateway.log


def test_with_no_worker_and_no_room_the_answer_is_to_try_again(stack):
    with Gateway(stack.start_redis("--maxmemory", "16mb"), hasty=True) as gateway:
        assert "waiting already" in problem(gateway.post("/v1/score", json={"id": "x" * 1000}), 503)
        assert "no worker is alive" in problem(gateway.post("/v1/score", json={"dart_result": "1S1S1S"}), 503)
        assert "no room" in problem(
            gateway.post("/v1/batches", content=JOB * 400_000, headers=JSON_LINES), 503
        )
        eventually(lambda: stack.redis.keys("dartcrane:batch:*") == [])
