"""People's own names for columns, and their other columns back, in every format of text or cells."""

import json

import pytest

from dartcrane.errors import InputError
from tests.formats.saving import delimited, json_lines, markdown, workbook

GAME = "1S2D*3T"


def objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


WRITERS = {
    "csv": delimited,
    "txt": lambda rows: delimited(rows, delimiter="\t"),
    "md": markdown,
    "xlsx": workbook,
    "jsonl": lambda rows: json_lines(objects(rows)),
    "json": lambda rows: json.dumps(objects(rows), indent=1),
}


@pytest.fixture(params=WRITERS)
def submit(request, client, save):
    def submit(rows, **options):
        return client.submit(save(f"jobs.{request.param}", WRITERS[request.param](rows)), **options)

    return submit


def answers(batch):
    return [(one.id, one.result, one.expected) for one in batch.results(timeout=120)]


def test_any_name_can_be_given_to_any_field(submit):
    rows = [["이름", "id", "Übung 1", "점수", "answer"], ["김", "7", GAME, 36, 1]]
    columns = {"id": "이름", "dartResult": "übung 1", "expected": "점수"}
    assert answers(submit(rows, columns=columns)) == [("김", 37, 36)]


def test_doubt_is_refused_until_a_column_is_named(submit):
    rows = [["학번", "dartResult", "정답", "결과"], ["s1", GAME, 37, 1]]
    with pytest.raises(InputError, match="'정답' and '결과' both stand for expected") as refusal:
        submit(rows)
    assert refusal.value.option == "column"
    assert answers(submit(rows, columns={"expected": "정답"})) == [("s1", 37, 37)]
    assert answers(submit(rows, columns={"expected": ""})) == [("s1", 37, None)]


def test_a_named_column_that_is_not_there_is_refused(submit):
    with pytest.raises(InputError, match="no column is called 'name'"):
        submit([["dartResult"], [GAME]], columns={"id": "name"})


def test_a_users_own_verdict_does_not_cost_a_row_its_result(submit):
    rows = [["dartResult", "result"], [GAME, "pass"], [GAME, 36]]
    assert answers(submit(rows)) == [(None, 37, None), (None, 37, 36)]


def test_the_columns_that_were_not_read_are_named(submit):
    batch = submit([["name", "dartResult", "score"], ["Kim", GAME, "37"]])
    assert sorted(batch.wait(timeout=120).unread_columns) == ["name", "score"]


def test_kept_cells_come_back_unchanged_even_from_a_bad_row(submit):
    rows = [["name", "dartResult", "class"], ["=Kim", "1s 2d 3t", "007"], ["N/A", "oops", "a, b"]]
    assert [one.input for one in submit(rows, keep=True).results(timeout=120)] == objects(rows)


@pytest.mark.parametrize("name", ["csv", "tsv", "xlsx", "jsonl", "json", "parquet"])
def test_kept_problems_can_be_sent_again_as_they_are(client, save, name):
    rows = [
        ["id", "dartResult", "정답", "note"],
        ["right", GAME, "37", "a"],
        ["=A1", GAME, "-4", "@kim"],
        ["-b", "11S2D3T", "1", "two\nlines"],
    ]

    def problems(path):
        batch = client.submit(path, keep=True)
        found = batch.results(problems=True, timeout=120)
        seen = [(one.id, one.result, one.expected, one.input) for one in found]
        return seen, b"".join(batch.encoded(name, problems=True, timeout=120))

    first, written = problems(save("class.csv", delimited(rows)))
    again, _ = problems(save(f"problems.{name}", written))
    assert [job_id for job_id, *_ in first] == ["=A1", "-b"]
    assert again == first


@pytest.mark.parametrize("name", ["csv", "xlsx"])
def test_kept_tables_that_name_a_field_differently_can_be_sent_again(client, save, name):
    rows = [["dartResult", "answer"], [GAME, 1], ["Dart Result", "정답"], ["1T1T1T", 2]]
    batch = client.submit(save("two.csv", delimited(rows)), keep=True)
    written = save(f"problems.{name}", b"".join(batch.encoded(name, problems=True, timeout=120)))
    assert answers(client.submit(written)) == [(None, 37, 1), (None, 3, 2)]


def test_two_answers_that_differ_in_a_row_sent_again_are_a_conflict(outcomes):
    rows = [["dartResult", "answer", "정답", "outcome_row"], [GAME, 1, 2, 2]]
    assert outcomes("problems.csv", delimited(rows)) == [(2, None, "conflict")]
