"""Workers write the outcomes to a folder."""

import json
from datetime import datetime, timedelta

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dartcrane.errors import (
    FileAccessError,
    KeyConflictError,
    OutputError,
    StorageUnavailableError,
    UnknownBatchError,
)
from dartcrane.storage import places
from dartcrane.storage.files import at_once
from tests.reliability.conftest import PATIENCE, Jobs
from tests.storage.conftest import outcomes_of

FORMATS = ["jsonl", "csv", "parquet"]


@pytest.fixture
def jobs(folder):
    return Jobs(folder / "jobs.jsonl", 2000)


@pytest.mark.parametrize("form", FORMATS)
def test_the_parts_are_one_table_in_input_order_and_redis_holds_none(shared, client, folder, jobs, form):
    out = folder / "new" / "out"
    batch = client.submit(jobs.path, to=out, output_format=form)
    status = batch.wait(PATIENCE)
    parts, pattern = sorted(out.glob("part-*")), f"{out}/part-*.{form}"
    assert sorted(out.iterdir()) == [out / "_SUCCESS", *parts]
    written = json.loads((out / "_SUCCESS").read_text())
    assert (written["state"], written["scored"], status.to) == ("done", status.scored, str(out))
    assert abs(datetime.fromisoformat(written["expires_at"]) - status.expires_at) < timedelta(minutes=1)
    assert all(b":" in field for field in shared.redis.hkeys(f"dartcrane:batch:{batch.id}:outcomes"))

    if form == "parquet":
        frames = pd.read_parquet(out), pl.read_parquet(pattern)
    elif form == "csv":
        frames = pd.concat(map(pd.read_csv, parts)), pl.read_csv(pattern)
    else:
        frames = (
            pd.concat(pd.read_json(part, lines=True) for part in parts),
            pl.read_ndjson(pattern, schema={"id": pl.String, "result": pl.Int64}),
        )
    wanted = [(f"j{place}", answer) for place, answer in enumerate(jobs.answers)]
    assert len(parts) >= 8
    assert (
        pl.from_pandas(frames[0][["id", "result"]]).rows()
        == frames[1].select("id", "result").rows()
        == wanted
    )
    assert duckdb.sql(f"select id, result from '{pattern}'").fetchall() == wanted


@pytest.mark.parametrize("form", FORMATS)
def test_results_still_gives_the_outcomes(client, folder, jobs, form):
    wanted = outcomes_of(client.submit(jobs.path))
    batch = client.submit(jobs.path, to=folder / "out", output_format=form)
    assert outcomes_of(batch) == wanted
    problems = [outcome for outcome in wanted if "error" in outcome]
    assert outcomes_of(batch, problems=True, offset=3, limit=9) == problems[3:12]
    assert outcomes_of(batch, offset=1234, limit=300) == wanted[1234:1534]
    assert batch.to_arrow()["result"].to_pylist() == jobs.answers


def test_uploaded_jobs_go_to_a_folder_with_their_own_fields(client, folder):
    jobs = [{"name": f"student {number}", "dart_result": "1S2D*3T"} for number in range(500)]
    client.submit(jobs, to=folder, output_format="parquet", keep=True).wait(PATIENCE)
    assert pl.read_parquet(f"{folder}/part-*").select("name", "outcome_result").rows() == [
        (job["name"], 37) for job in jobs
    ]


def test_parquet_parts_keep_the_integer_ids_of_parquet_files(client, folder):
    (folder / "in").mkdir()
    for number in range(3):
        ids = list(range(number * 3000, number * 3000 + 3000))
        jobs = pa.table({"id": ids, "dart_result": ["1S2D*3T"] * 3000})
        pq.write_table(jobs, folder / "in" / f"{number}.parquet", row_group_size=500)
    client.submit(folder / "in", to=folder / "out", output_format="parquet").wait(PATIENCE)
    assert pl.read_parquet(f"{folder}/out/part-*")["id"].to_list() == list(range(9000))


def test_a_key_may_be_sent_again_though_its_folder_is_inside_its_source(client, folder, jobs):
    batch = client.submit(folder, to=folder / "out", key=str(folder))
    batch.wait(PATIENCE)
    assert client.submit(folder, to=folder / "out", key=str(folder)).id == batch.id
    with pytest.raises(KeyConflictError):
        client.submit(folder, to=folder / "other", key=str(folder))


def test_a_folder_that_holds_anything_is_refused_and_left_as_it_is(client, folder, jobs):
    content = jobs.path.read_bytes()
    for taken in (folder, jobs.path):
        with pytest.raises(OutputError, match="not an empty folder"):
            client.submit(jobs.path, to=taken)
    assert (list(folder.iterdir()), jobs.path.read_bytes()) == ([jobs.path], content)


def test_two_batches_cannot_share_a_folder(root, own_client):
    first = own_client.submit([{}], to=root / "out")
    with pytest.raises(OutputError, match="another batch is writing"):
        own_client.submit([{}], to=root / "out")
    first.cancel()
    assert own_client.submit([{}], to=root / "out").status().state == "queued"


def test_deleting_a_batch_leaves_its_parts(client, folder, jobs):
    batch = client.submit(jobs.path, to=folder / "out")
    batch.wait(PATIENCE)
    parts = sorted((folder / "out").iterdir())
    batch.delete()
    assert sorted((folder / "out").iterdir()) == parts


@pytest.mark.parametrize("harm", ["removed", "cut short"])
def test_a_part_that_is_no_longer_whole_is_an_error_and_not_a_short_answer(client, folder, jobs, harm):
    batch = client.submit(jobs.path, to=folder / "out")
    batch.wait(PATIENCE)
    part = sorted((folder / "out").glob("part-*"))[3]
    if harm == "removed":
        part.unlink()
    else:
        part.write_bytes(part.read_bytes().partition(b"\n")[2])
    with pytest.raises(UnknownBatchError, match=part.name):
        outcomes_of(batch)


def test_a_format_that_has_no_parts_is_refused(client, folder, jobs):
    with pytest.raises(OutputError, match="jsonl, csv or parquet"):
        client.submit(jobs.path, to=folder / "out", output_format="xlsx")


def test_a_key_does_not_get_round_the_check_that_the_folder_is_empty(client, folder, jobs, monkeypatch):
    def does_not_answer(url):
        raise StorageUnavailableError("the storage does not answer")

    out = folder / "out"
    out.mkdir()
    (out / "mine.jsonl").touch()
    with monkeypatch.context() as patch:
        patch.setattr(places, "is_empty", does_not_answer)
        with pytest.raises(StorageUnavailableError):
            client.submit(jobs.path, to=out, key=folder.name)
    with pytest.raises(OutputError, match="not an empty folder"):
        client.submit(jobs.path, to=out, key=folder.name)


def test_a_name_with_a_slash_puts_no_file_outside_its_folder(tmp_path):
    root = tmp_path / "root"
    for step in ("part-", ".dartcrane-part-"):
        (root / step).mkdir(parents=True)
    with (
        pytest.raises(FileAccessError, match="no name of a file"),
        places.creating(str(root), "part-/../../x.jsonl", str(root), at_once),
    ):
        pass
    assert list(tmp_path.iterdir()) == [root]
