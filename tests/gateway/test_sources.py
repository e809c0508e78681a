"""Files that workers read and write where they lie."""

import httpx
import pyarrow.parquet as pq
import pytest

from tests.gateway.harness import JOB, JSON_LINES, problem
from tests.stack import parsed


def test_sources_are_read_and_outcomes_written_in_place(running, gateway):
    sources, to = [running.root / "a.jsonl", running.root / "b.csv"], running.root / "outcomes"
    sources[0].write_bytes(JOB)
    sources[1].write_text("dart_result\n1S1S1S\n")
    batch = gateway.submit(None, {}, source=list(map(str, sources)), to=to, output_format="parquet")
    outcomes = parsed(gateway.outcomes(batch).content)
    assert [(found["file"][-3:], found["result"]) for found in outcomes] == [("onl", 37), ("csv", 3)]
    assert pq.read_table(to)["result"].to_pylist() == [37, 3]


@pytest.mark.parametrize("way", ["{folder}", "file://{folder}", "{root}/..", "{root}/link"])
@pytest.mark.parametrize("parameter", ["source", "to"])
def test_a_caller_learns_nothing_of_files_outside_the_roots(running, gateway, way, parameter):
    (running.root / "link").unlink(missing_ok=True)
    (running.root / "link").symlink_to(running.folder)
    (running.root / "inside.jsonl").write_bytes(JOB)
    (running.folder / "a-file.jsonl").write_bytes(JOB)
    (running.folder / "a-folder").mkdir(exist_ok=True)
    start, details = way.format(folder=running.folder, root=running.root), set()
    for name in ("a-file.jsonl", "a-folder", "nothing.jsonl"):
        query = {"source": running.root / "inside.jsonl"} | {parameter: f"{start}/{name}"}
        details.add(problem(gateway.post("/v1/batches", params=query), 422).replace(name, "NAME"))
    [detail] = details
    assert "DARTCRANE_STORAGE" in detail
    assert str(running.folder) not in detail.replace(start, "").replace(str(running.root), "")


def test_a_source_and_a_body_are_one_too_many(running, gateway):
    response = gateway.post("/v1/batches", params={"source": running.root}, content=JOB, headers=JSON_LINES)
    assert "both" in problem(response, 422)


def test_following_a_batch_that_fails_ends_as_an_error(running, gateway):
    source = running.root / "damaged.parquet"
    source.write_bytes(b"PAR1 and no more")
    batch = gateway.submit(None, {}, source=source, wait=60)
    assert "damaged.parquet" in gateway.get(batch).json()["error"]
    assert gateway.get(f"{batch}/results").headers["Batch-State"] == "failed"
    with pytest.raises(httpx.RemoteProtocolError):
        gateway.get(f"{batch}/results?follow=true")
