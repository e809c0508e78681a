"""Parquet files: in spans, damaged, and far smaller than what they hold."""

import io
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dartcrane.errors import InputError, InputTooLargeError
from dartcrane.formats.parquet import has_integer_ids, parquet_chunks
from tests import rules
from tests.scoring.scored import outcomes_of, scored, verdicts

JOBS = pa.table({"extra": [{"a": [1], "b": "x"}] * 1000, "id": range(1000), "dart_result": ["1S1S1S"] * 1000})


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    file.seek(0)
    return file


@pytest.mark.parametrize("count", [7, 15, 100])
def test_spans_share_out_the_rows_with_their_numbers(count):
    file = parquet(JOBS, row_group_size=70)
    chunks = [chunk for place in range(count) for chunk in parquet_chunks(file, {}, 1 << 20, (place, count))]
    assert len(chunks) > 5
    assert [(outcome["row"], outcome["id"]) for outcome in outcomes_of(chunks)] == list(
        enumerate(range(1000), 1)
    )


def test_a_file_may_come_through_a_pipe_and_keep_its_columns():
    found = scored(Pipe(parquet(JOBS).getvalue()), format="parquet", keep=True)
    assert [outcome["input"] for outcome in found] == JOBS.to_pylist()


@pytest.mark.parametrize(
    ("ids", "are_integers"),
    [([1], True), ([1.0], True), (["1"], False), (np.uint64([1]), True), (np.uint64([2**63]), False)],
    ids=str,
)
def test_the_type_of_the_ids_is_known_beforehand(ids, are_integers):
    assert has_integer_ids(parquet(pa.table({"학번": ids, "dart_result": ["1S1S1S"]})), {}) is are_integers


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: b"", "not a Parquet file, or is damaged"),
        (lambda data: data[:-20], "not a Parquet file, or is damaged"),
        (lambda data: data[:4] + b"\xff" * 2000 + data[2004:], "not a Parquet file, or is damaged"),
        (lambda data: b"PARE" + data[4:-4] + b"PARE", "encrypted"),
    ],
)
def test_a_damaged_or_encrypted_file_gets_one_error(spoil, words):
    with pytest.raises(InputError, match=words):
        scored(io.BytesIO(spoil(parquet(JOBS).getvalue())), format="parquet")


def test_a_file_is_refused_once_it_has_unpacked_to_the_callers_limit():
    with pytest.raises(InputTooLargeError):
        scored(parquet(JOBS), format="parquet", max_bytes=10_000)


def test_rows_that_share_one_long_text_are_read_a_few_at_a_time():
    words = pa.array(["x" * 500_000, *"abcdefghijk"])
    ids = pa.DictionaryArray.from_arrays(pa.array([None, *range(12)] + [0] * 100_000, "int32"), words)
    file = parquet(pa.table({"id": ids, "dart_result": pa.repeat("1S1S1S", len(ids))}), store_schema=False)
    before = pa.total_allocated_bytes()
    for chunk in islice(parquet_chunks(file, {}, 1 << 20), 5):
        assert len(chunk.data) < 2 << 20
        assert pa.total_allocated_bytes() - before < 20 << 20


def moves_table(counts):
    starts = np.cumsum([0, *counts], dtype=np.int32)
    moves = pa.ListArray.from_arrays(starts, np.ones(starts[-1], np.int8))
    return pa.table({"board": pa.repeat(str(rules.BOARD), len(counts)), "moves": moves})


@pytest.mark.servers
def test_a_row_that_would_fill_the_memory_is_refused_but_many_like_rows_are_read(monkeypatch):
    monkeypatch.setattr("dartcrane.formats.parquet.groups.MOST_MEMORY_BYTES", 200 << 20)
    with pytest.raises(InputTooLargeError, match="need over 200 MiB to unpack"):
        scored(parquet(moves_table([1] * 1000 + [30_000_000])), format="parquet")
    assert verdicts(scored(parquet(moves_table([1000] * 9000)), format="parquet")) == [0] * 9000
