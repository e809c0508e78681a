"""Saves a workload as a file. Files are kept in benchmarks/.cache, which is safe to delete."""

import csv
import gzip
import json
import os
import zlib
from functools import cache, partial
from io import StringIO
from itertools import cycle, islice
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from benchmarks.workloads import NUMBER, Workload

CACHE = Path(__file__).resolve().with_name(".cache")
compact = json.JSONEncoder(separators=(",", ":")).encode


@cache
def job_file(workload, extension="jsonl", encode=compact):
    """The path of a file of the workload's jobs. `encode` spells each one that is JSON."""
    content = zlib.crc32("".join(map(encode, workload.sample())).encode())
    name = f"{workload.name}-{workload.seed}-{workload.count}-{content:08x}.{extension}"
    path = CACHE / name.replace(" ", "-")
    if path.exists():
        return path
    CACHE.mkdir(exist_ok=True)
    draft = CACHE / f"draft-{os.getpid()}"
    if extension == "xlsx":
        _write_workbook(draft, workload)
    elif extension == "parquet":
        _write_parquet(draft, workload)
    else:
        _write_text(draft, workload, extension, encode)
    with draft.open("rb") as file:
        os.fsync(file)  # or the kernel would write it out in the middle of a measurement
    return draft.rename(path)


def long_gzip_file(folder, seed):
    """30 million darts, which one process needs many seconds to read: a short file over and over."""
    path = folder / "long.jsonl.gz"
    path.write_bytes(job_file(Workload("dart", 100_000, seed), "jsonl.gz").read_bytes() * 300)
    return path


def ids(start, count):
    return "j" + pl.int_range(start, start + count, eager=True).cast(pl.String)


def _write_text(path, workload, extension, encode):
    jobs = workload.sample()
    header, rows = _as_csv(jobs) if extension == "csv" else ("", map(encode, jobs))
    numbered = zip(range(workload.count), cycle(row.split(NUMBER) for row in rows))
    opener = partial(gzip.open, compresslevel=1) if extension.endswith(".gz") else open
    with opener(path, "wt", newline="") as file:
        file.write(header)
        while lines := [f"{before}{number}{after}\n" for number, (before, after) in islice(numbered, 4096)]:
            file.write("".join(lines))


def _write_parquet(path, workload):
    """With pyarrow's defaults, and a row group for each pass over the distinct jobs."""
    jobs = workload.sample()
    table = pa.table({column: [job.get(column) for job in jobs] for column in _columns(jobs)})
    with pq.ParquetWriter(path, table.schema) as writer:
        for start in range(0, workload.count, len(jobs)):
            group = table.slice(0, workload.count - start)
            writer.write_table(group.set_column(0, "id", ids(start, len(group)).to_arrow().cast("string")))


def _as_csv(jobs):
    columns, text = _columns(jobs), StringIO()
    csv.writer(text).writerows(_cells(job, columns) for job in jobs)
    return ",".join(columns) + "\n", text.getvalue().splitlines()


def _columns(jobs):
    return [*{key: None for job in jobs for key in job}]


def _cells(job, columns):
    values = (job.get(column, "") for column in columns)
    return [value if isinstance(value, str) else compact(value) for value in values]


def _write_workbook(path, workload):
    columns = _columns(workload.sample())
    with xlsxwriter.Workbook(path) as book:  # with shared strings, as Excel saves them
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, columns)
        for row, job in enumerate(workload.jobs(), 1):
            sheet.write_row(row, 0, _cells(job, columns))
