"""The Python API."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from dartcrane import Client, errors
from dartcrane_schemas import CraneJob, DartJob, Outcome
from tests import rules
from tests.stack import eventually, free_port, parsed

JOBS = list(rules.mixed_jobs(300, bad_share=0.1))


@pytest.fixture
def small_chunks(service, monkeypatch):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", "1000")
    with Client(service.url) as client:
        yield client


def test_one_job_as_a_dict_or_a_model(client):
    assert client.score({"dartResult": "1S2D*3T"}) == Outcome(row=1, kind="dart", result=37)
    assert client.score(DartJob(id="a", dart_result="1S2D*3T", expected=36)).match is False
    assert client.score(CraneJob(board=rules.BOARD, moves=rules.MOVES)).result == 4
    assert client.score({"dart_result": "2T"}, relaxed=True).result == 8


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(8) as threads:
        assert [outcome.result for outcome in threads.map(client.score, JOBS)] == list(
            map(rules.answer, JOBS)
        )


def test_a_batch_is_read_from_another_client_in_order(small_chunks, client):
    batch = client.batch(small_chunks.submit(iter(JOBS)).id)
    found = [(outcome.row, outcome.id, outcome.result) for outcome in batch.results()]
    assert found == [(row, job["id"], rules.answer(job)) for row, job in enumerate(JOBS, 1)]
    status, bad = batch.wait(), sum("bad" in job for job in JOBS)
    assert (status.state, status.total, status.scored, status.rejected) == ("done", 300, 300 - bad, bad)


@pytest.mark.parametrize("problems", [False, True])
def test_an_offset_skips_the_first_of_what_would_be_given(small_chunks, problems):
    batch = small_chunks.submit(job | {"expected": 0} if n % 3 else job for n, job in enumerate(JOBS))
    wanted = [
        outcome for outcome in batch.results() if not problems or outcome.error or outcome.match is False
    ]
    for offset in (0, 1, 17, 100, len(wanted) - 1, len(wanted), 1000):
        assert list(batch.results(offset=offset, problems=problems)) == wanted[offset:]


def test_the_lines_are_the_outcome_schema_without_its_empty_fields(client):
    batch = client.submit([*JOBS, {"dart_result": "1S2D3T", "expected": 1}])
    lines = parsed(b"".join(batch.json_lines()))
    assert lines == [outcome.model_dump(exclude_unset=True) for outcome in batch.results()]


def test_odd_ids_and_answers_are_written_as_the_outcome_schema_writes_them(client):
    ids = [None, "", "null", 'a"\\\n\r\u2028', "김하늘", 0, -1, 10**30]
    games = {"0S0S0S": 0, "1S1S8S": 10, "1S#0S0S": -1, "10T0S0S": 1000, "10T#10T#10T#": -3000}
    answers = [None, 0, 1, -1, 10, 100, 1000, -3000, 2**64 + 10]
    cases = list(product(ids, games, answers))
    batch = client.submit(
        {"id": name, "dart_result": game, "expected": answer} for name, game, answer in cases
    )
    wanted = [
        Outcome(row=row, id=name, kind="dart", result=games[game], expected=answer, match=match)
        for row, (name, game, answer) in enumerate(cases, 1)
        for match in [None if answer is None else answer == games[game]]
    ]
    lines = b"".join(batch.json_lines()).splitlines()
    assert lines == [outcome.model_dump_json(exclude_none=True).encode() for outcome in wanted]
    matches, status = [outcome.match for outcome in wanted], batch.wait()
    assert (status.checked, status.mismatched) == (len(cases) - matches.count(None), matches.count(False))


def test_an_object_that_is_no_job_gets_an_error_outcome(client):
    loop = {}
    loop["self"] = loop
    jobs = [
        None,
        "1S2D3T",
        loop,
        {"dart_result": "\ud800"},
        {"dart_result": object()},
        {"dart_result": "1S2D3T"},
    ]
    assert [outcome.result for outcome in client.submit(jobs).results()] == [None] * 5 + [32]


def test_a_generator_may_reuse_its_dict(client):
    job = {}
    batch = client.submit(job.update(dart_result=f"{n}S0S0S") or job for n in range(11))
    assert [outcome.result for outcome in batch.results()] == list(range(11))


def test_no_jobs_make_a_finished_batch(client):
    batch = client.submit([])
    assert (batch.status().state, list(batch.results())) == ("done", [])


def test_a_generator_that_fails_leaves_no_batch(small_chunks):
    def jobs():
        yield from JOBS * 20
        raise OSError("the producer's own")

    before = {batch.id for batch in small_chunks.status().batches}
    with pytest.raises(OSError, match="the producer's own"):
        small_chunks.submit(jobs())
    assert {batch.id for batch in small_chunks.status().batches} <= before


def test_a_stream_is_gone_after_its_block(small_chunks):
    with small_chunks.stream(JOBS) as batch:
        assert [outcome.result for outcome in batch.results()] == list(map(rules.answer, JOBS))
    with pytest.raises(errors.UnknownBatchError):
        batch.status()


def test_a_stream_is_read_once_and_before_it_is_waited_for(small_chunks):
    with small_chunks.stream([{"dart_result": "1S2D*3T"}] * 1000) as batch:
        with pytest.raises(errors.DartcraneError, match="read its results before waiting"):
            batch.wait()
        assert len(list(batch.results())) == batch.wait().scored == 1000
        with pytest.raises(errors.DartcraneError, match="only once"):
            next(batch.results())


def test_an_empty_key_and_a_lone_job_are_refused(client):
    with pytest.raises(errors.DartcraneError, match="the key is empty"):
        client.submit([], key="")
    with pytest.raises(TypeError, match="jobs is DartJob"):
        client.submit(DartJob(dart_result="1S2D*3T"))


def test_options_in_the_url_cannot_change_the_shape_of_replies(service):
    with Client(f"{service.url}?protocol=3&decode_responses=true&max_connections=5") as client:
        assert client.score({"dart_result": "1S2D*3T"}).result == 37


def test_every_wait_times_out_and_says_that_no_worker_is_alive(stack):
    with Client(stack.start_redis().url) as client:
        batch = client.submit(JOBS)
        assert (batch.status().state, batch.status().waiting_for) == ("queued", "workers")
        assert list(batch.results(wait=False)) == []
        for wait in (
            batch.wait,
            lambda timeout: list(batch.results(timeout=timeout)),
            lambda timeout: client.score({}, timeout=timeout),
        ):
            with pytest.raises(TimeoutError, match="no worker is alive"):
                wait(timeout=0.05)
        stack.start_worker()
        eventually(lambda: batch.status().state == "done")


@pytest.mark.parametrize("batch_id", ["0" * 32, "", "*", "x:inputs"])
def test_an_unknown_id_is_an_error(client, batch_id):
    with pytest.raises(errors.UnknownBatchError):
        client.batch(batch_id).status()


def test_a_redis_that_is_down_is_an_error_at_once():
    with Client(f"redis://127.0.0.1:{free_port()}") as client, pytest.raises(errors.RedisUnavailableError):
        client.submit(JOBS)


def test_a_producer_never_loads_numba(service):
    program = f"""
import sys
from dartcrane import Batch, Client, score_crane, score_dart
assert Client({service.url!r}).score({{"dart_result": "1S2D*3T"}}).result == 37
assert not {{"numba", "numpy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_json_schema_has_the_relaxed_limits():
    printed = subprocess.run([sys.executable, "-m", "dartcrane_schemas"], capture_output=True, check=True)
    board = json.loads(printed.stdout)["$defs"]["CraneJob"]["properties"]["board"]
    assert (board["minItems"], board["maxItems"], board["items"]["items"]["maximum"]) == (1, 500, 100)
