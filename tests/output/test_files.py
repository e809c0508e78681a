"""The files that `score -o` writes."""

import csv
import gzip
import json
import subprocess
from io import BytesIO, StringIO
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.escape import unescape

from tests.stack import DARTCRANE

COLUMNS = ["row", "id", "kind", "result", "expected", "match", "error_code", "error_field", "error_message"]
FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\uff1d1"]
OTHER_IDS = ["007", "김하늘", -4, 10**17 + 1, 'a,"b"\r\nc', "\x1b[2J\0", "{=1}", "<r><f>1</f></r>", "_x0041_"]
IDS = FORMULAS + OTHER_IDS
JOBS = [*({"id": job_id, "dart_result": "1T2D3D#", "expected": -4} for job_id in IDS), {"dart_result": "11S"}]
TABLE = "dartResult\n1S2D3T\n"
ERROR = ["out_of_range", "dart_result", "throw 1 is 11; a throw is 0 to 10"]


def save_jobs(jobs):
    Path("jobs.jsonl").write_text("".join(json.dumps(job) + "\n" for job in jobs))


@pytest.fixture
def written(command):
    def written(name, *options):
        save_jobs(JOBS)
        done = command("score", "jobs.jsonl", "-o", name, *options)
        assert (done.returncode, done.stdout) == (1, b"")
        return Path(name).read_bytes()

    return written


def test_json_is_one_array_and_can_be_packed(written):
    outcomes = json.loads(gzip.decompress(written("out.JSON.gz")))
    assert [outcome.get("id") for outcome in outcomes] == [*IDS, None]


@pytest.mark.parametrize(
    ("arguments", "delimiter"), [(["out.csv"], ","), (["out", "--output-format", "tsv"], "\t")]
)
def test_delimited_text_has_the_mark_that_excel_needs_and_no_formula(written, arguments, delimiter):
    content = written(*arguments).decode()
    header, *rows, error = csv.reader(StringIO(content[1:], newline=""), delimiter=delimiter)
    assert (content[0], header, error[6:]) == ("\ufeff", COLUMNS, ERROR)
    assert [row[1] for row in rows] == [*(f"'{formula}" for formula in FORMULAS), *map(str, OTHER_IDS)]
    assert rows[0][2:] == ["dart", "-4", "-4", "True", "", "", ""]


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(written):
    header, *rows, error = openpyxl.load_workbook(BytesIO(written("out.xlsx"))).active.rows
    assert ([cell.value for cell in header], [cell.value for cell in error[6:]]) == (COLUMNS, ERROR)
    ids = [
        unescape(row[1].value) if row[1].data_type == "s" else (row[1].data_type, row[1].value)
        for row in rows
    ]
    assert ids == [("n", -4) if job_id == -4 else str(job_id) for job_id in IDS]
    assert [(cell.data_type, cell.value) for cell in rows[0][3:6]] == [("n", -4), ("n", -4), ("b", True)]


def test_parquet_holds_ids_of_both_types_as_text_and_unchanged(written):
    table = pq.read_table(BytesIO(written("out.parquet")))
    assert table.column_names == COLUMNS
    assert table["id"].to_pylist() == [*map(str, IDS), None]
    assert list(table.to_pylist()[-1].values())[6:] == ERROR


def test_a_workbook_that_cannot_be_whole_leaves_the_old_file(command):
    save_jobs([JOBS[0] | {"id": "x" * 32_768}])
    Path("out.xlsx").write_text("old")
    done = command("score", "jobs.jsonl", "-o", "out.xlsx")
    assert done.returncode == 2
    assert "id of row 1 is too long" in done.stderr
    assert Path("out.xlsx").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("jobs.csv -o ./link.csv", "is the input"),
        ("other.csv jobs.csv -o jobs.csv", "is the input"),
        (". -o jobs.csv", "is the input"),
        ("jobs.csv -o out.xls", "cannot write .xls workbooks"),
        ("jobs.csv -o out.feather", "cannot write .feather files"),
        ("jobs.csv -o out.jsonl.zst", "cannot write .zst files"),
        ("jobs.csv -o s3://bucket/out.jsonl", "with --to"),
    ],
)
def test_an_output_that_would_do_harm_is_refused(command, arguments, words):
    Path("jobs.csv").write_text(TABLE)
    Path("link.csv").symlink_to("jobs.csv")
    done = command("score", *arguments.split())
    assert done.returncode == 2
    assert words in done.stderr
    assert Path("jobs.csv").read_text() == TABLE


@pytest.mark.parametrize("arguments", ["- -o jobs.csv < jobs.csv", "jobs.csv >> jobs.csv"])
def test_a_shell_cannot_make_the_input_the_output(tmp_path, arguments):
    (tmp_path / "jobs.csv").write_text(TABLE)
    done = subprocess.run(f"{DARTCRANE} score {arguments}", shell=True, cwd=tmp_path, capture_output=True)
    assert done.returncode == 2
    assert b"is the input" in done.stderr
    assert (tmp_path / "jobs.csv").read_text() == TABLE
