"""Holds outcomes against the model. A wrong, missing, doubled or misplaced one ends the run."""

import csv
from itertools import islice

import msgspec
import openpyxl


class _Outcome(msgspec.Struct, gc=False):
    id: str | None = None
    result: int | None = None
    error: msgspec.Raw = msgspec.Raw()


_decode_lines = msgspec.json.Decoder(_Outcome).decode_lines


def check_file(workload, path):
    """Check a file of outcomes, in the format of its extension."""
    _check(workload, _READERS[path.suffix](path))


def check_blocks(workload, blocks):
    """Check blocks of whole JSON Lines, as `Batch.json_lines` gives them."""
    _check(workload, map(_decode_lines, blocks))


def check_results(workload, results):
    if results != list(workload.answers()):
        raise SystemExit(f"{workload.name}: a single job got a wrong result")


def _check(workload, groups):
    answers, has_ids, start = workload.answers(), any("id" in job for job in workload.sample()), 0
    for group in groups:
        numbers = range(start, start + len(group))
        if [outcome.result for outcome in group] != [*islice(answers, len(group))]:
            raise SystemExit(f"{workload.name}: a wrong or extra result among outcomes {numbers}")
        if [outcome.id for outcome in group] != [f"j{n}" if has_ids else None for n in numbers]:
            raise SystemExit(f"{workload.name}: a wrong id among outcomes {numbers}")
        if any(outcome.result is None and not outcome.error for outcome in group):
            raise SystemExit(f"{workload.name}: neither result nor error among outcomes {numbers}")
        start = numbers.stop
    if start != workload.count:
        raise SystemExit(f"{workload.name}: {start:,} outcomes for {workload.count:,} jobs")


def _json_lines(path):
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            yield _decode_lines(block + file.readline())


def _array(path):
    yield msgspec.json.decode(path.read_bytes(), type=list[_Outcome])


def _delimited(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from _table(csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"))


def _workbook(path):
    with path.open("rb") as file:
        yield from _table(openpyxl.load_workbook(file, read_only=True).active.iter_rows(values_only=True))


def _table(rows):
    """For tables of outcomes that all have results."""
    id_at, result_at = map(next(rows).index, ("id", "result"))
    while group := [_Outcome(row[id_at], int(row[result_at])) for row in islice(rows, 10_000)]:
        yield group


_READERS = {
    ".jsonl": _json_lines,
    ".json": _array,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".xlsx": _workbook,
}
