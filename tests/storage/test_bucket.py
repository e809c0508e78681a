"""Files in a bucket, on a real S3 server."""

import json

import pytest

from dartcrane import Client
from dartcrane.errors import InputError, OutputError
from tests import rules
from tests.bucket import SEAWEED, SECRET
from tests.reliability.conftest import PATIENCE, Jobs
from tests.stack import eventually, free_port, parsed
from tests.storage.conftest import outcomes_of
from tests.storage.test_reading import FILES, JOBS

pytestmark = pytest.mark.xdist_group("bucket")


@pytest.fixture
def live(stack, bucket, small_spans, monkeypatch):
    """A client whose root is the bucket's folder `live`. No worker is started."""
    monkeypatch.setenv("DARTCRANE_STORAGE", f"{bucket.url}/live")
    with Client(stack.start_redis().url) as client:
        yield client


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path / "jobs.jsonl", 5000)


def start_worker(stack, bucket):
    return stack.start_worker(2, storage=f"{bucket.url}/live")


def test_a_folder_of_mixed_files_is_read_and_written_in_the_bucket(stack, bucket, live):
    names = ["book.xlsx", "groups.parquet", "packed.jsonl.gz", "plain.jsonl", "week 1 100%/표.csv"]
    for name in names:
        bucket.put(f"live/mixed/{name}", FILES.get(name, FILES["table.csv"]))
        bucket.put(f"other/mixed/{name}", FILES.get(name, FILES["table.csv"]))
    bucket.put("live/mixed/_manifest", b"no jobs")
    bucket.put("live/mixed-more/jobs.jsonl", b"{}")
    start_worker(stack, bucket)
    wanted = [rules.answer(job) for job in JOBS] * len(names)

    batch = live.submit(
        f"{bucket.url}/live/mixed/", to=f"{bucket.url}/live/mixed-out", output_format="parquet"
    )
    found = outcomes_of(batch)
    assert [outcome.get("result") for outcome in found] == wanted
    assert found[-1]["file"] == f"{bucket.url}/live/mixed/{names[-1]}"
    assert json.loads(bucket.read("live/mixed-out/_SUCCESS"))["total"] == len(wanted)
    with pytest.raises(OutputError, match="not an empty folder"):
        live.submit([{}], to=f"{bucket.url}/live/mixed-out")

    uploaded = outcomes_of(live.submit(f"{bucket.url}/other/mixed"))
    assert [outcome.get("result") for outcome in uploaded] == wanted


def test_a_look_alike_prefix_is_outside_the_root(stack, bucket, live, monkeypatch):
    url = bucket.put("live-private/jobs.jsonl", b'{"dart_result": "1S2D3T"}')
    start_worker(stack, bucket)
    monkeypatch.setenv("DARTCRANE_STORAGE", bucket.url)
    with Client(stack.url) as overreaching:
        assert "outside the worker's roots" in overreaching.submit(url).wait(PATIENCE).error


def test_an_object_that_changes_or_vanishes_fails_its_batch(stack, bucket, live, jobs):
    content = jobs.path.read_bytes()
    batches = [live.submit(bucket.put(f"live/{name}.jsonl", content)) for name in ("same", "short", "gone")]
    bucket.put("live/same.jsonl", content.replace(b"1S", b"2S"))
    bucket.put("live/short.jsonl", content[:10])
    bucket.store.delete("live/gone.jsonl")
    start_worker(stack, bucket)
    for batch, cause in zip(batches, ["changed", "changed", "vanished"], strict=True):
        status = batch.wait(PATIENCE)
        assert (status.state, status.scored) == ("failed", 0)
        assert f".jsonl' has {cause}" in status.error


def test_frozen_storage_is_waited_for_and_blamed_on_no_job(stack, bucket, live, jobs):
    url = bucket.put("live/frozen.jsonl", jobs.path.read_bytes())
    batch = live.submit(url, to=f"{bucket.url}/live/frozen-out")
    bucket.freeze()
    try:
        start_worker(stack, bucket)
        eventually(lambda: batch.status().waiting_for == "storage")
    finally:
        bucket.thaw()
    jobs.check(batch)
    assert live.status().recoveries == 0


def test_absent_storage_is_waited_for_until_a_worker_can_reach_it(stack, bucket, live, jobs, monkeypatch):
    batch = live.submit(bucket.put("live/absent.jsonl", jobs.path.read_bytes()))
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
        cut_off = start_worker(stack, bucket)
    eventually(lambda: batch.status().waiting_for == "storage")
    cut_off.kill()
    start_worker(stack, bucket)
    jobs.check(batch)


def test_wrong_credentials_are_named_and_never_shown_or_stored(stack, bucket, live, monkeypatch):
    if not SEAWEED:
        pytest.skip("moto takes any credentials")
    url = bucket.put("live/guarded.jsonl", b'{"dart_result": "1S2D3T"}')
    batch = live.submit(url)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{SECRET}-wrong")
    worker = start_worker(stack, bucket)
    assert "is denied" in batch.wait(PATIENCE).error
    done = stack.run("submit", url)
    assert (done.returncode, "is denied" in done.stderr) == (2, True)
    stored = b"".join(stack.redis.dump(key) or b"" for key in stack.redis.keys("dartcrane*"))
    assert "made-up" not in done.stderr + worker.log.read_text() + stored.decode("latin-1")


def test_the_command_line_scores_a_url_and_names_a_missing_one(stack, bucket, live, jobs):
    start_worker(stack, bucket)
    done = stack.run(
        "score", bucket.put("live/cli.jsonl", jobs.path.read_bytes()), storage=f"{bucket.url}/live"
    )
    assert [outcome.get("result") for outcome in parsed(done.stdout)] == jobs.answers
    with pytest.raises(InputError, match="no such file"):
        live.submit(f"{bucket.url}/live/missing.jsonl")
