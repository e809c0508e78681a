"""Data frames and Arrow's tables, as their libraries really make them."""

import datetime
import decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dartcrane.errors import InputError
from dartcrane.formats.readers import halves
from dartcrane.scoring import crashed
from tests import rules
from tests.rules import BOARD, MOVES
from tests.scoring.scored import chunks_of, outcomes_of, scored, verdicts


def with_cell(cell):
    return [*BOARD[:4], [3, 5, cell, 3, 1]]


def test_the_same_jobs_give_the_same_outcomes_from_files_and_tables(client, tmp_path):
    jobs = list(rules.mixed_jobs(1500, seed=7, bad_share=0.05))
    for number, job in enumerate(jobs[::3]):
        job["expected"] = number % 5
    frame = pl.DataFrame(jobs, infer_schema_length=None)
    frame.write_ndjson(tmp_path / "jobs.jsonl")
    frame.write_parquet(tmp_path / "jobs.parquet", row_group_size=400)
    pd.DataFrame(jobs).to_csv(tmp_path / "jobs.csv", index=False)

    def outcomes(source, header_rows=0):
        found = client.submit(source).results()
        return [outcome.model_dump() | {"row": outcome.row - header_rows} for outcome in found]

    right = outcomes(tmp_path / "jobs.jsonl")
    assert [outcome["result"] for outcome in right] == list(map(rules.answer, jobs))
    assert outcomes(tmp_path / "jobs.csv", header_rows=1) == right
    tables = [
        frame,
        frame.to_arrow(),
        frame.to_pandas(),
        pd.DataFrame(jobs),
        duckdb.from_arrow(frame.to_arrow()),
    ]
    for source in [tmp_path / "jobs.parquet", *tables]:
        assert outcomes(source) == right, type(source)


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize(
    "number", ["int8", "uint8", "int16", "uint32", "int64", "uint64", "float32", "float64"]
)
@pytest.mark.parametrize("list_of", [pa.list_, pa.large_list, pa.list_view, lambda item: pa.list_(item, 5)])
def test_lists_of_any_layout_and_width_are_read_even_when_sliced(list_of, number, keep):
    boards = [with_cell(None), BOARD, None, with_cell(None), BOARD, with_cell(101), [None, *BOARD[1:]], BOARD]
    board = pa.array(boards, list_of(list_of(pa.type_for_alias(number))))
    moves = pa.array([[1, 5, 3, 5, 1]] * 8, list_of(pa.type_for_alias(number)))
    whole = pa.table({"board": board, "moves": moves})
    found = scored(pa.concat_tables([whole[1:3], whole[3:7]]), keep=keep)
    assert verdicts(found) == [4, "missing_field", "wrong_type", 4, "out_of_range", "wrong_type"]
    assert found[2]["error"]["message"].startswith("board[4][2] is null")


@pytest.mark.parametrize(
    ("cell", "type_"), [(257, "int16"), (2**32 + 1, "int64"), (2**64 - 255, "uint64"), (-255, "int32")]
)
def test_an_oversized_number_never_wraps_round(cell, type_):
    board = pa.array([with_cell(cell), BOARD], pa.list_(pa.list_(pa.type_for_alias(type_))))
    bad, good = scored(pa.table({"board": board, "moves": [MOVES] * 2}))
    assert (bad["error"]["message"], good["result"]) == (f"board[4][2] is {cell}; a cell is 0 to 100", 4)


@pytest.mark.parametrize(
    "type_",
    [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())],
    ids=str,
)
def test_text_of_any_layout_is_read_as_typed_cells(type_):
    columns = {
        "id": ["007", "김하늘", None, ""],
        "kind": ["dart", "Crane", None, "chess"],
        "dartResult": [' "1S2D*3T" ', "-", None, "1S1S1S"],
        "board": [None, str(BOARD).replace("], ", "],\n"), str(BOARD), None],
        "moves": ["", "1 5 3 5 1 2 1 4", "[1, x]", None],
        "정답": ["37", "pass", "4", None],
    }
    found = scored(pa.table({name: pa.array(cells).cast(type_) for name, cells in columns.items()}))
    assert found[:2] == [
        {"row": 1, "id": "007", "kind": "dart", "result": 37, "expected": 37, "match": True},
        {"row": 2, "id": "김하늘", "kind": "crane", "result": 4},
    ]
    assert [outcome["error"]["field"] for outcome in found[2:]] == ["moves", "kind"]


def test_bytes_that_are_not_text_cost_only_their_row():
    ids = pa.array([b"a", b"\xff"]).view(pa.string())
    assert verdicts(scored(pa.table({"id": ids, "dart_result": ["1S1S1S"] * 2}))) == [3, "invalid_text"]


@pytest.mark.parametrize(
    ("given", "back"),
    [
        ([1.0, float("nan")], [1, None]),
        (pd.array([1, pd.NA], "Int16"), [1, None]),
        (pd.Categorical(["b", None]), ["b", None]),
        (pd.Categorical([7, 7]), [7, 7]),
        (np.array([2**64 - 1, 0], np.uint64), [2**64 - 1, 0]),
        ([decimal.Decimal(5), None], [5, None]),
        ([datetime.date(2027, 3, 1), None], ["2027-03-01", None]),
        ([7, "a7"], ["7", "a7"]),
        ([None, None], [None, None]),
    ],
    ids=str,
)
def test_a_frames_ids_come_back(given, back):
    found = scored(pd.DataFrame({"id": given, "dart_result": "1S1S1S"}))
    assert [(outcome.get("id"), outcome["result"]) for outcome in found] == [(job_id, 3) for job_id in back]


def test_one_odd_cell_of_a_frame_costs_only_its_row():
    boards = [np.array(BOARD), with_cell(2**70), with_cell("3"), str(BOARD), pd.NA, 7]
    frame = pd.DataFrame({"id": list("abcdef"), "board": boards, "moves": [tuple(MOVES)] * 6, 0: object()})
    found = scored(frame.set_index("id"))
    assert verdicts(found) == [4, "out_of_range", "wrong_type", 4, "missing_field", "wrong_type"]
    assert [outcome["id"] for outcome in found] == list("abcdef")


def test_polars_categories_and_arrays_are_read():
    columns = {"kind": ["crane"], "id": ["a"], "board": [BOARD], "moves": [MOVES], "expected": [4.0]}
    types = {"kind": pl.Enum(["dart", "crane"]), "id": pl.Categorical, "board": pl.Array(pl.UInt8, (5, 5))}
    assert scored(pl.DataFrame(columns, schema_overrides=types)) == [
        {"row": 1, "id": "a", "kind": "crane", "result": 4, "expected": 4, "match": True}
    ]


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (pd.DataFrame({"game": ["1S1S1S"]}), {}, "a table needs dart_result, or board and moves.*'game'"),
        (pl.DataFrame({"dart_result": ["1S1S1S"]}), {"columns": {"id": "who"}}, "no column is called 'who'"),
        (pl.DataFrame({"dart_result": [""], "답": [1], "result": [1]}), {}, "both stand for expected"),
        (pd.Series(["1S1S1S"]), {}, "the Series is not a table"),
        (pl.Series(["1S1S1S"]), {}, "the Series is not a table"),
    ],
)
def test_a_table_that_is_wrong_as_a_whole_gets_one_error(table, options, words):
    with pytest.raises(InputError, match=words):
        scored(table, **options)


def test_chunks_are_bounded_in_bytes_and_small_batches_share_one():
    notes = pa.array(["x" * 5000, "y"] * 100).dictionary_encode()
    table = pa.table({"dart_result": ["1S1S1S"] * 200, "note": notes})
    chunks = chunks_of(table, chunk_bytes=50_000, keep=True)
    assert max(len(chunk.data) for chunk in chunks) < 52_000
    assert [outcome["row"] for outcome in outcomes_of(chunks)] == list(range(1, 201))
    assert len(chunks_of(pa.Table.from_batches(table.to_batches(max_chunksize=1)))) == 1


def test_a_row_past_the_limit_is_rejected_with_its_id():
    found = scored(pa.table({"id": [1, 2, 3], "dart_result": ["1S1S1S", "1S" * (3 << 20), "1S1S1S"]}))
    assert [outcome["id"] for outcome in found] == [1, 2, 3]
    assert verdicts(found) == [3, "too_large", 3]


def test_a_chunk_can_be_halved_down_to_the_row_to_blame():
    [chunk] = chunks_of(pa.table({"id": [7, 8, 9], "dart_result": ["1S1S1S"] * 3}))
    assert outcomes_of(halves(chunk)) == outcomes_of([chunk])
    last = halves(halves(chunk)[1])[1]
    blamed = crashed(last, "it ended the process")
    assert (halves(last), blamed.rows[0], blamed.ids, blamed.tally["error:crashed"]) == (None, 3, [9], 1)
