"""Every writer gives the same outcomes, from either kind of block and from a part."""

import csv
import datetime
import decimal
import json
from dataclasses import replace
from io import BytesIO, StringIO

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dartcrane.chunk import Block, Output
from dartcrane.errors import OutputError
from dartcrane.formats.output import count, encode_outcomes, read_part, select, to_block, to_table, write_part
from dartcrane.outcomes import Outcomes, Problem

COLUMNS = ["row", "id", "kind", "result", "expected", "match", "error_code", "error_field", "error_message"]
PROBLEM = Problem("malformed", None, 'a "bad",\nrow')
IDS = {
    "text": ["a", "007", None, "7"],
    "awkward text": ['=a,"b"\r\n', "김\0\x7f\\", "-4", "@"],
    "integers": [1, -(2**63), None, 2**63 - 1],
    "mixed": [1, "007", None, 10**30],
    "none": None,
    "arrow text": pa.array(["x", "a", 'b"', None, "d"])[1:],
    "arrow integers": pa.array([1, 2, None, 4], pa.int32()),
}
LINES = (
    b'{"row":1,"id":"a","kind":"dart","result":-4}\n'
    b'{"row":2,"id":"007","kind":"crane","result":4,"expected":4,"match":true}\n'
    b'{"row":3,"error":{"code":"malformed","field":null,"message":"a \\"bad\\",\\nrow"}}\n'
    b'{"row":4,"id":"7","kind":"dart","result":37,"expected":-1,"match":false}\n'
)
stored_as = pytest.mark.parametrize("stored", ["jsonl", "arrow"])


def four(ids=IDS["text"], **changes):
    """A plain outcome, a match, an error and a mismatch."""
    kinds, results = np.array([0, 1, 9, 0], np.uint8), np.array([-4, 4, 0, 37])
    outcomes = Outcomes(
        np.arange(1, 5), ids, ("dart", "crane"), kinds, results, [None, 4, "x", -1], {2: PROBLEM}
    )
    return replace(outcomes, **changes)


def plain(ids=None, **changes):
    return four(ids, kinds=np.zeros(4, np.uint8), expected=None, errors={}, **changes)


def encoded(pieces, format_name, output):
    return b"".join(encode_outcomes([to_block(piece, output) for piece in pieces], format_name, output))


def csv_rows(data):
    return list(csv.reader(StringIO(data.decode("utf-8-sig"), newline="")))


@stored_as
def test_json_lines_are_compact_and_leave_out_what_has_no_value(stored):
    assert encoded([four()], "jsonl", Output(stored)) == LINES


def test_numbers_of_every_length_are_written_in_full():
    sizes = [10**power + step for power in range(19) for step in (-1, 0, 1)]
    numbers = [*sizes, *(-size for size in sizes), 2**63 - 1, -(2**63)]
    column = np.array(numbers)
    outcomes = Outcomes(column, None, ("dart",), np.zeros(len(column), np.uint8), column, numbers)
    written = json.loads(encoded([outcomes], "json", Output()))
    assert [(line["row"], line["result"], line["expected"]) for line in written] == [
        (n, n, n) for n in numbers
    ]


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize("format_name", ["jsonl", "json", "csv", "parquet"])
def test_how_outcomes_were_stored_does_not_show(ids, format_name):
    pieces = [four(ids, file="a.csv"), four(ids, file="b", expected=[10**30, 4, None, None]), plain(file="c")]
    written = [encoded(pieces, format_name, Output(stored, with_file=True)) for stored in ("jsonl", "arrow")]
    if format_name == "parquet":
        written = [pq.read_table(BytesIO(data)).to_pylist() for data in written]
    assert written[0] == written[1]


@stored_as
def test_problems_are_found_by_their_fields_whatever_ends_the_line(stored):
    output = Output(stored, keep=True)
    block = to_block(four(kept=[b'{"match":false}', b'{"error":{}}', b'{"a":1}', b'{"a":1}']), output)

    def rows(**options):
        selected = select(block, **options)
        table = to_table([selected], output)
        assert count(selected) == len(table)
        return table["outcome_row"].to_pylist()

    assert rows(problems=True) == [3, 4]
    assert rows(problems=True, offset=1, limit=5) == [4]
    assert rows(offset=1, limit=2) == [2, 3]
    assert rows(limit=0) == rows(offset=9) == []
    assert count(select(to_block(plain(), output), problems=True)) == 0


@stored_as
def test_the_schema_does_not_depend_on_where_errors_fall(stored):
    output, rejected = Output(stored), Outcomes.rejection(1, None, PROBLEM)
    batches = [[], [plain()], [rejected, plain()], [plain(), four()]]
    schemas = {pq.read_schema(BytesIO(encoded(pieces, "parquet", output))) for pieces in batches}
    assert schemas == {to_table([], output).schema}
    assert schemas.pop().names == COLUMNS


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        ("none", "integers", pa.int64()),
        ("arrow integers", "arrow integers", pa.int32()),
        ("arrow integers", "integers", pa.int64()),
        ("integers", "text", pa.string()),
        ("mixed", "none", pa.string()),
    ],
)
def test_ids_have_their_own_type_where_all_share_one(first, second, wanted):
    table = pq.read_table(BytesIO(encoded([four(IDS[first]), four(IDS[second])], "parquet", Output("arrow"))))
    assert table["id"].type == wanted
    if first == "mixed":
        assert table["id"][:4].to_pylist() == ["1", "007", None, str(10**30)]


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize("format_name", ["jsonl", "csv", "parquet"])
def test_a_part_reads_back_as_the_outcomes_that_were_written(ids, format_name):
    pieces = [plain(ids, file="=a"), four(ids, file="b")]
    output, part = Output(format_name, "folder", with_file=True), BytesIO()
    tally = write_part(pieces, output, part)
    blocks = read_part(BytesIO(part.getvalue()), output, tally)
    assert b"".join(encode_outcomes(blocks, "jsonl", output)) == encoded(pieces, "jsonl", Output())


@pytest.mark.parametrize("integer_ids", [False, True])
def test_parquet_parts_share_one_schema_whatever_they_hold(integer_ids):
    output, schemas = Output("parquet", "folder", integer_ids=integer_ids), set()
    for pieces in [[], [plain()], [Outcomes.rejection(1, None, PROBLEM), four(IDS["integers"])]]:
        write_part(pieces, output, part := BytesIO())
        schemas.add(pq.read_schema(part))
    (schema,) = schemas
    assert schema.types[:3] == [pa.int64(), pa.int64() if integer_ids else pa.string(), pa.string()]


@pytest.mark.parametrize("odd", [["007"], [1 << 63], pa.array([1 << 63], pa.uint64())], ids=str)
def test_a_folder_of_integer_ids_refuses_any_other(odd):
    outcomes = replace(Outcomes.rejection(5, None, PROBLEM, file="a.csv"), ids=odd)
    with pytest.raises(OutputError, match=r"the id of row 5 of 'a\.csv' is no 64-bit integer"):
        write_part([outcomes], Output("parquet", "folder", integer_ids=True), BytesIO())


@pytest.mark.parametrize("format_name", ["jsonl", "csv", "parquet"])
def test_a_large_part_with_kept_lines_reads_back(format_name):
    kept = pa.table({"=note": ['a "b"\n' * 50_000, "=1", "c", "d"]})
    pieces, output, part = [four(kept=kept)] * 8, Output(format_name, "folder", keep=True), BytesIO()
    tally = write_part(pieces, output, part)
    blocks = read_part(BytesIO(part.getvalue()), output, tally)
    assert b"".join(encode_outcomes(blocks, "jsonl", output)) == encoded(pieces, "jsonl", Output(keep=True))


@pytest.mark.parametrize("format_name", ["jsonl", "csv", "parquet"])
def test_pandas_polars_and_duckdb_read_a_folder_as_one_table(tmp_path, format_name):
    parts = [[plain()], [Outcomes.rejection(1, "e", PROBLEM)], [four()]]
    for number, pieces in enumerate(parts):
        with (tmp_path / f"part-{number}.{format_name}").open("wb") as file:
            write_part(pieces, Output(format_name, "folder"), file)
    pattern, paths = f"{tmp_path}/part-*.{format_name}", sorted(tmp_path.iterdir())
    (tmp_path / "_SUCCESS").write_text("{}")
    match format_name:
        case "parquet":
            frames = pd.read_parquet(tmp_path), pl.read_parquet(pattern)
        case "csv":
            frames = pd.concat(map(pd.read_csv, paths)), pl.read_csv(pattern)
        case "jsonl":  # a line has only the keys that have a value
            frames = (
                pd.concat(pd.read_json(path, lines=True) for path in paths),
                pl.concat(map(pl.read_ndjson, paths), how="diagonal"),
            )
    for frame in (frames[0], frames[1].to_pandas(), duckdb.sql(f"from '{pattern}'").df()):
        assert frame["row"].tolist() == [1, 2, 3, 4, 1, 1, 2, 3, 4]
        assert frame["result"].dropna().astype(int).tolist() == [-4, 4, 0, 37, -4, 4, 37]
        assert frame["id"].dropna().tolist() == ["e", "a", "007", "7"]


@stored_as
def test_kept_rows_with_differing_keys_make_one_table(stored):
    first = four(kept=[b'{"a":1,"b":[[1, 2]]}', b'{"a":2,"c":"=1"}\r', "not json", None])
    second = plain(kept=[b'{"d":1.5,"c":7,"outcome_row":9}'] * 4)
    output = Output(stored, keep=True)
    header, *rows = csv_rows(encoded([first, second], "csv", output))
    assert header == ["a", "b", "c", "raw_row", "d", *(f"outcome_{name}" for name in COLUMNS)]
    assert [row[:6] for row in rows[:5]] == [
        ["1", "[[1, 2]]", "", "", "", "1"],
        ["2", "", "'=1", "", "", "2"],
        ["", "", "", "not json", "", "3"],
        ["", "", "", "", "", "4"],
        ["", "", "7", "", "1.5", "1"],
    ]
    schema = pq.read_schema(BytesIO(encoded([first, second], "parquet", output)))
    assert schema.types[:5] == [pa.int64(), pa.string(), pa.string(), pa.string(), pa.float64()]


@stored_as
@pytest.mark.parametrize("format_name", ["jsonl", "csv", "xlsx", "parquet"])
def test_kept_json_that_is_not_text_harms_no_row(stored, format_name):
    kept = [b'{"a":"\xff"}', b'{"\xff":1}', b"{}", b'{"b":1e999,"c":' + b"9" * 5000 + b"}"]
    assert encoded([four(kept=kept)], format_name, Output(stored, keep=True))


@pytest.mark.parametrize("key", ["a", 'quoted "a"', ""])
@pytest.mark.parametrize("last", [b"{}", None])
def test_kept_values_have_the_same_types_whether_or_not_the_rows_are_alike(key, last):
    rows = [{key: 1, "b": [1], "c": "x", "d": 1.5}, {key: 2, "b": None, "c": 7, "d": 2}, {"c": True}]
    output = Output(keep=True)
    kept = [*(json.dumps(row).encode() for row in rows), last]
    assert to_table([to_block(four(kept=kept), output)], output).select(range(4)).to_pydict() == {
        key: [1, 2, None, None],
        "b": ["[1]", None, None, None],
        "c": ["x", "7", "true", None],
        "d": ["1.5", "2", None, None],
    }


def test_rows_that_each_have_a_key_of_their_own_do_not_make_a_square_table():
    kept = [json.dumps({f"{row}-{key}": key for key in range(100)}).encode() for row in range(4)]
    output = Output(keep=True)
    table = to_table([to_block(four(kept=kept), output)], output)
    assert table.num_columns == 256 + 1 + len(COLUMNS)
    assert json.loads(table["other_fields"][3].as_py()) == json.loads(kept[3])


def test_kept_names_are_made_distinct_and_are_never_formulas():
    kept = pa.table([["x", "-1.5", "", None]] * 5, names=["a", "a", "", "=SUM(A1)", "outcome_result"])
    output = Output("arrow", keep=True)
    header, *rows = csv_rows(encoded([four(kept=kept)], "csv", output))
    assert header[:5] == ["a", "a_2", "column_3", "'=SUM(A1)", "outcome_row"]
    assert [row[0] for row in rows] == ["x", "-1.5", "", ""]
    heading = openpyxl.load_workbook(BytesIO(encoded([four(kept=kept)], "xlsx", output))).active["D1"]
    assert (heading.data_type, heading.value) == ("s", "=SUM(A1)")


KEPT_VALUES = [
    (pa.large_list(pa.list_(pa.int8(), 2)), [[1, None], [3, 4]], [[1, None], [3, 4]], "[[1,null],[3,4]]"),
    (pa.list_view(pa.string()), ["a"], ["a"], '["a"]'),
    (pa.large_list(pa.string_view()), ["a"], ["a"], '["a"]'),
    (pa.map_(pa.string(), pa.int8()), [("a", 1)], [["a", 1]], '[["a",1]]'),
    (pa.string_view(), 'a"', 'a"', 'a"'),
    (pa.dictionary(pa.int32(), pa.large_string()), "=a", "=a", "'=a"),
    (pa.uint64(), 2**64 - 1, 2**64 - 1, str(2**64 - 1)),
    (pa.float32(), -1.5, -1.5, "-1.5"),
    (pa.float64(), float("nan"), None, "nan"),
    (pa.bool_(), True, True, "True"),
    (pa.date32(), datetime.date(2020, 1, 2), "2020-01-02", "2020-01-02"),
    (pa.timestamp("ns", "UTC"), 1, "1970-01-01 00:00:00.000000001Z", "1970-01-01 00:00:00.000000001Z"),
    (pa.duration("ms"), 5, "5 ms", "5 ms"),
    (pa.decimal128(5, 2), decimal.Decimal("-1.50"), "-1.50", "-1.50"),
    (pa.binary(), b"\xff", "/w==", "/w=="),
    (pa.struct({"a": pa.int8()}), {"a": 1}, {"a": 1}, '{"a":1}'),
]


@pytest.mark.parametrize(("kind", "value", "as_json", "as_cell"), KEPT_VALUES, ids=str)
def test_a_kept_column_of_any_type_reaches_every_format(kind, value, as_json, as_cell):
    pieces = [four(kept=pa.table({"x": pa.array([value, None, None, value, None], kind)[1:]}))]
    output = Output("arrow", keep=True)
    for stored in ("jsonl", "arrow"):
        outcomes = json.loads(encoded(pieces, "json", Output(stored, keep=True)))
        assert [outcome["input"]["x"] for outcome in outcomes] == [None, None, as_json, None]
    assert [row[0] for row in csv_rows(encoded(pieces, "csv", output))] == ["x", "", "", as_cell, ""]
    problems = select(to_block(pieces[0], output), problems=True)
    assert to_table([problems], output)["x"].type == kind
    assert pq.read_table(BytesIO(encoded(pieces, "parquet", output)))["x"].null_count == 3
    assert openpyxl.load_workbook(BytesIO(encoded(pieces, "xlsx", output))).active["A4"].value is not None


@pytest.mark.parametrize("format_name", ["jsonl", "json", "csv"])
@pytest.mark.parametrize("keep", [False, True])
def test_text_gives_a_piece_for_each_block_before_it_takes_the_next(format_name, keep):
    blocks = [Block("jsonl", b""), Block("jsonl", LINES), Block("jsonl", b"")]
    left = iter(blocks)
    pieces = encode_outcomes(left, format_name, Output(keep=keep))
    first = [next(pieces), next(pieces)]
    assert next(left) is blocks[2]
    assert b"".join([*first, *pieces]) == b"".join(
        encode_outcomes([blocks[1]], format_name, Output(keep=keep))
    )


def test_no_outcomes_still_make_a_valid_file():
    empty = {name: encoded([], name, Output()) for name in ("json", "csv", "xlsx")}
    assert json.loads(empty["json"]) == []
    assert csv_rows(empty["csv"]) == [COLUMNS]
    assert list(openpyxl.load_workbook(BytesIO(empty["xlsx"])).active.values) == [tuple(COLUMNS)]


def test_a_sheet_is_filled_to_its_last_row_and_no_further():
    taken, output = [], Output("arrow")

    def blocks():
        for size in [1_048_575, 1, 1]:
            taken.append(size)
            rows = np.arange(size)
            yield to_block(Outcomes(rows, None, ("dart",), np.zeros(size, np.uint8), rows), output)

    with pytest.raises(OutputError, match="a sheet holds 1,048,575 outcomes"):
        next(encode_outcomes(blocks(), "xlsx", output))
    assert sum(taken) == 1_048_575 + 1
