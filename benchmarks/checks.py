"""Holds outcomes against the model. A wrong, missing, doubled or misplaced one ends the run."""

import polars as pl

from benchmarks.files import ids

_JSON_SCHEMA = {"id": pl.String, "result": pl.Int64, "error": pl.Struct({"code": pl.String})}


def check_path(workload, path):
    """Check a file of outcomes, or a folder of parts, in the format of its extension."""
    files = sorted(path.glob("part-*")) if path.is_dir() else [path]
    check_frames(workload, (frame for file in files for frame in _frames(file)))


def check_results(workload, results):
    if results != workload.answers():
        raise SystemExit(f"{workload.name}: a single job got a wrong result")


def check_frames(workload, frames):
    answers = pl.Series(workload.answers(), dtype=pl.Int64)
    start = 0
    for frame in frames:
        stop = start + len(frame)
        expected = answers.gather(pl.int_range(start, stop, eager=True) % len(answers))
        where = f"{workload.name}: among outcomes {start:,} to {stop:,}"
        if not frame["result"].equals(expected):
            raise SystemExit(f"{where} is a wrong result")
        if not frame["id"].equals(ids(start, len(frame))):
            raise SystemExit(f"{where} is a wrong id")
        if expected.has_nulls() and not frame["error"].is_null().equals(expected.is_not_null()):
            raise SystemExit(f"{where} is a missing or needless error")
        start = stop
    if start != workload.count:
        raise SystemExit(f"{workload.name}: {start:,} outcomes for {workload.count:,} jobs")


def _frames(file):
    if file.suffix == ".jsonl":
        return pl.scan_ndjson(file, schema=_JSON_SCHEMA).collect_batches()
    if file.suffix == ".xlsx":
        return [pl.read_excel(file, engine="openpyxl")]
    scan = pl.scan_csv if file.suffix == ".csv" else pl.scan_parquet
    return scan(file).select("id", "result").collect_batches()
