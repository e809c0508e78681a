"""Outcomes in each format."""

import csv
import gzip
import json
import subprocess
from io import BytesIO, StringIO

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from tests.formats.saving import json_lines
from tests.stack import DARTCRANE, environment

COLUMNS = ["row", "id", "kind", "result", "expected", "match", "error_code", "error_field", "error_message"]
FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\uff1d1"]
OTHER_IDS = ["007", "김하늘", -4, 10**17 + 1, 'a,"b"\r\nc', "\x1b[2J\0", "{=1}", "<r><f>1</f></r>", "_x0041_"]
IDS = FORMULAS + OTHER_IDS
JOBS = [*({"id": job_id, "dart_result": "1T2D3D#", "expected": -4} for job_id in IDS), {"dart_result": "11S"}]
ERROR = ["out_of_range", "dart_result", "throw 1 is 11; a throw is 0 to 10"]


@pytest.fixture
def written(service, save, tmp_path):
    def written(name, *options):
        done = service.run("score", save("jobs.jsonl", json_lines(JOBS)), "-o", tmp_path / name, *options)
        assert (done.returncode, done.stdout) == (1, b"")
        return (tmp_path / name).read_bytes()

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


def test_a_workbook_that_cannot_be_whole_leaves_the_old_file(service, save):
    jobs, old = save("jobs.jsonl", json_lines([JOBS[0] | {"id": "x" * 32_768}])), save("out.xlsx", "old")
    done = service.run("score", jobs, "-o", old)
    assert (done.returncode, "id of row 1 is too long" in done.stderr, old.read_text()) == (2, True, "old")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("jobs.csv -o ./link.csv", "is the input"),
        ("- -o jobs.csv < jobs.csv", "is the input"),
        ("jobs.csv >> jobs.csv", "is the input"),
        ("jobs.csv -o out.xls", "cannot write .xls workbooks"),
    ],
)
def test_an_output_that_would_do_harm_is_refused(service, save, tmp_path, arguments, words):
    jobs = save("jobs.csv", "dartResult\n1S2D3T\n")
    (tmp_path / "link.csv").symlink_to(jobs)
    env = environment(redis_url=service.url)
    done = subprocess.run(
        f"{DARTCRANE} score {arguments}", shell=True, cwd=tmp_path, env=env, capture_output=True
    )
    assert (done.returncode, words in done.stderr.decode()) == (2, True)
    assert jobs.read_text() == "dartResult\n1S2D3T\n"
