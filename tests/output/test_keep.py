"""`--keep` gives each row's own fields back."""

import json
import re
import shlex
from pathlib import Path

import polars as pl
import pytest

from tests.stack import parsed

ROOT = Path(__file__).parents[2]
BOARD = [[0, 0, 0, 0, 0], [0, 0, 1, 0, 3], [0, 2, 5, 0, 1], [4, 2, 4, 4, 2], [3, 5, 1, 3, 1]]
JOBS = [
    {"id": "a", "name": "김하늘", "dart_result": "1S2D*3T", "answer": 37},
    {"id": "b", "name": "=Lee", "dart_result": "11S2D3T", "answer": 42},
    {"id": "c", "name": "Park", "board": BOARD, "moves": [1, 5, 3, 5, 1, 2, 1, 4], "answer": -1},
]


def save(name):
    if name.endswith(".parquet"):
        pl.DataFrame(JOBS).write_parquet(name)
    elif name.endswith(".csv"):
        as_text = [{key: str(value) for key, value in job.items()} for job in JOBS]
        pl.DataFrame(as_text).write_csv(name)
    else:
        Path(name).write_text("".join(json.dumps(job) + "\n" for job in JOBS))


def test_json_keeps_each_object_as_it_was(command):
    save("jobs.jsonl")
    assert [outcome["input"] for outcome in parsed(command("score", "jobs.jsonl", "--keep").stdout)] == JOBS


def test_parquet_keeps_a_frames_columns_with_their_types(command):
    frame = pl.DataFrame(JOBS).with_columns(pl.col("answer").cast(pl.Int8), day=pl.date(2020, 1, 2))
    frame.write_parquet("jobs.parquet")
    command("score", "jobs.parquet", "--keep", "-o", "out.parquet")
    written = pl.read_parquet("out.parquet")
    assert written[:, : frame.width].schema == frame.schema
    assert written[:, : frame.width].equals(frame)
    assert written["outcome_result"].to_list() == [37, None, 4]


@pytest.mark.parametrize("source", ["jobs.jsonl", "jobs.csv", "jobs.parquet"])
@pytest.mark.parametrize("extension", ["jsonl", "json", "csv", "tsv", "xlsx", "parquet"])
def test_problems_can_be_sent_again_and_again(command, source, extension):
    save(source)
    for written in (f"first.{extension}", f"second.{extension}"):
        assert command("score", source, "--problems", "--keep", "-o", written).returncode == 1
        source = written
    rejected, mismatched = parsed(command("score", source, "--keep").stdout)
    assert (rejected["id"], rejected["error"]["code"]) == ("b", "out_of_range")
    assert (mismatched["id"], mismatched["result"], mismatched["expected"]) == ("c", 4, -1)
    assert rejected["input"]["name"] in ("=Lee", "'=Lee")
    assert mismatched["input"].keys() <= {key for job in JOBS for key in job}


@pytest.mark.parametrize("job_id", ["=A1", " @kim", "\x0b=A1", "-5", "'-5", "'kim"])
def test_an_id_in_a_sheet_that_is_sent_again_is_as_it_was(command, job_id):
    Path("jobs.jsonl").write_text(json.dumps({"id": job_id, "dart_result": "1S2D3T", "note": ""}))
    command("score", "jobs.jsonl", "--keep", "-o", "sheet.csv")
    [outcome] = parsed(command("score", "sheet.csv", "--keep").stdout)
    assert outcome["id"] == outcome["input"]["id"] == job_id


@pytest.mark.parametrize("written", ["mend.jsonl", "mend.csv"])
def test_a_mended_file_is_all_right(command, written):
    Path("jobs.csv").write_text("id,dart_result,expected\na,11S2D*3T,37\nb,1D2S#10S,8\n")
    command("score", "jobs.csv", "--problems", "--keep", "-o", written)
    text = Path(written).read_text().replace("11S2D", "1S2D")
    Path(written).write_text(text.replace("S,8,", "S,9,").replace('"8"', '"9"'))
    done = command("score", written)
    assert done.stderr.startswith("2 scored, 0 rejected, 0 mismatched of 2 checked")


def test_the_manuals_sheet_comes_back_with_its_names(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    example = r"\$ cat (.*)\n([^$]*)\$ dartcrane (.*)\n([^`]*)```"
    ((name, content, arguments, shown),) = re.findall(example, Path("docs/output.md").read_text())
    assert Path(name).read_text() == content
    assert command(*shlex.split(arguments)).stdout.decode("utf-8-sig").splitlines() == shown.splitlines()
