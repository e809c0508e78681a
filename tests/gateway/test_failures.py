"""A connection, the gateway or Redis dies in the middle of a request."""

from http.client import IncompleteRead

import pytest

from tests import rules
from tests.gateway.harness import JOB, JSON_LINES, Gateway, answer, head_of_answer, problem, receiving
from tests.stack import Stack, assert_right


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """A file whose outcomes are more than the sockets can buffer, and its answers."""
    path = tmp_path_factory.mktemp("jobs") / "jobs.jsonl"
    answers = rules.write_jobs(path, 90_000)
    return path.read_bytes(), answers


def half_way(content):
    """The end of a line, so that what was sent would make a fine file."""
    return content.index(b"\n", len(content) // 2) + 1


@pytest.mark.parametrize("chunked", [False, True], ids=["content-length", "chunked"])
def test_a_dropped_upload_leaves_no_batch(running, gateway, jobs, chunked):
    content, sent = jobs[0], half_way(jobs[0])
    if chunked:
        headers = JSON_LINES | {"Transfer-Encoding": "chunked"}
        upload = gateway.begin("POST", "/v1/batches", headers, b"%x\r\n%b\r\n" % (sent, content[:sent]))
    else:
        upload = gateway.begin_upload(content, sent)
    with upload:
        batch = receiving(running)
    problem(gateway.get(batch, params={"wait": 60}), 404)


def test_a_dropped_upload_with_a_key_is_completed_by_sending_it_again(running, gateway, jobs):
    (content, answers), key = jobs, {"Idempotency-Key": "dropped"}
    with gateway.begin_upload(content, half_way(content), key):
        batch = receiving(running)
    assert gateway.get(f"{batch}/results", params={"wait": 0.3}).headers["Batch-State"] == "receiving"
    assert gateway.submit(content, JSON_LINES | key) == batch
    assert_right(gateway.outcomes(batch).content, answers)


def test_an_upload_that_is_cancelled_is_a_conflict(running, gateway, jobs):
    content, sent = jobs[0], half_way(jobs[0])
    with gateway.begin_upload(content, sent) as upload:
        gateway.post(f"{receiving(running)}/cancel")
        upload.sendall(content[sent:])
        assert "cancelled" in problem(answer(upload), 409)


@pytest.mark.parametrize("accept", ["application/x-ndjson", "application/json"])
def test_a_download_that_fails_half_way_does_not_look_complete(gateway, jobs, accept):
    batch = gateway.submit(jobs[0])
    with gateway.begin("GET", f"{batch}/results?wait=60", {"Accept": accept}) as download:
        response = head_of_answer(download)
        assert response.status == 200
        gateway.delete(batch)
        with pytest.raises(IncompleteRead):
            response.read()


def test_a_download_is_cut_short_when_redis_goes_back_to_a_snapshot(stack, jobs):
    content, sent = jobs[0], half_way(jobs[0])
    stack.start_redis().start_worker()
    with Gateway(stack) as gateway, gateway.begin_upload(content, sent) as upload:
        batch = receiving(stack)
        stack.redis.save()
        upload.sendall(content[sent:])
        with gateway.begin("GET", f"{batch}/results?wait=60") as download:
            response = head_of_answer(download)
            assert response.headers["Batch-State"] == "done"
            gateway.outcomes(batch)  # by now the first has stalled, so it does not meet the outage
            stack.server.kill()
            stack.start_redis()
            with pytest.raises(IncompleteRead):
                response.read()


def test_a_read_only_redis_is_not_healthy(stack):
    primary = stack.start_redis()
    with Stack(stack.folder / "replica") as replica:
        replica.folder.mkdir()
        with Gateway(replica.start_redis()) as gateway:
            assert gateway.get("/healthz").status_code == 200
            replica.redis.replicaof("127.0.0.1", primary.port)
            problem(gateway.get("/healthz"), 503)


def test_killing_the_gateway_harms_no_accepted_batch(running, gateway, jobs):
    (content, answers), key = jobs, {"Idempotency-Key": "killed"}
    with Gateway(running) as doomed, doomed.begin_upload(content, half_way(content), key):
        unfinished = receiving(running)
        accepted = doomed.submit(content)
        doomed.process.kill()
    assert_right(gateway.outcomes(accepted).content, answers)
    assert gateway.get(unfinished).json()["state"] == "receiving"
    assert gateway.submit(content, JSON_LINES | key) == unfinished
    assert_right(gateway.outcomes(unfinished).content, answers)


def test_killing_redis_fails_the_open_requests_and_harms_no_accepted_batch(stack, jobs):
    (content, answers), key = jobs, {"Idempotency-Key": "outage"}
    sent = half_way(content)
    stack.start_redis("--appendonly", "yes", "--appendfsync", "always").start_worker()
    with Gateway(stack) as gateway, gateway.begin_upload(content, sent, key) as upload:
        unfinished, finished = receiving(stack), gateway.submit(content)
        with (
            gateway.begin("GET", f"{unfinished}?wait=60") as poll,
            gateway.begin("GET", f"{finished}/results?wait=60") as download,
        ):
            outcomes = head_of_answer(download)
            accepted = gateway.submit(content)
            stack.server.kill()

            problem(answer(poll), 503)
            upload.sendall(content[sent:])
            problem(answer(upload), 503)
            with pytest.raises(IncompleteRead):
                outcomes.read()
        for path in (accepted, f"{accepted}/results", "/metrics"):
            assert "cannot reach Redis" in problem(gateway.get(path), 503)
        problem(gateway.post("/v1/batches", content=JOB, headers=JSON_LINES), 503)
        problem(gateway.post("/v1/score", json={}), 503)
        assert str(stack.port) not in problem(gateway.get("/healthz"), 503)

        stack.start_redis()
        assert gateway.get("/healthz").status_code == 200
        assert gateway.submit(content, JSON_LINES | key) == unfinished
        for batch in (accepted, finished, unfinished):
            assert_right(gateway.outcomes(batch).content, answers)
        assert "Traceback" not in gateway.log
