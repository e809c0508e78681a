"""Saves a workload in any input format. Files are kept in benchmarks/.cache, which is safe to delete."""

import csv
import gzip
import json
import os
import zlib
from functools import partial
from io import StringIO
from itertools import cycle, islice
from pathlib import Path

import xlsxwriter

from benchmarks.workloads import NUMBER

CACHE = Path(__file__).with_name(".cache")
compact = json.JSONEncoder(separators=(",", ":")).encode


def job_file(workload, extension="jsonl", encode=compact):
    """The path of a file of the workload's jobs. `encode` spells each one that is JSON."""
    opening, rows, between, closing = _layout(workload.sample(), extension.removesuffix(".gz"), encode)
    content = zlib.crc32(repr((opening, rows, between, closing)).encode())
    name = f"{workload.name}-{workload.seed}-{workload.count}-{content:08x}.{extension}"
    path = CACHE / name.replace(" ", "-")
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        draft = CACHE / f"draft-{os.getpid()}"
        if extension == "xlsx":
            _write_workbook(draft, workload)
        else:
            opener = partial(gzip.open, compresslevel=1) if extension.endswith(".gz") else open
            with opener(draft, "wt", newline="") as file:
                file.write(opening)
                file.writelines(_blocks(rows, workload.count, between))
                file.write(closing)
        with draft.open("rb") as file:
            os.fsync(file)  # or the kernel would write it out in the middle of a measurement
        draft.rename(path)
    return path


def _layout(jobs, extension, encode):
    """What opens the file, its distinct rows, what parts them, and what closes it."""
    if extension == "jsonl":
        return "", [*map(encode, jobs)], "\n", "\n"
    if extension == "json":
        return "[\n", [*map(encode, jobs)], ",\n", "\n]\n"
    columns = _columns(jobs)
    table = [columns, *(_cells(job, columns) for job in jobs)]
    if extension == "md":
        table.insert(1, ["---"] * len(columns))
        header, rule, *rows = [f"| {' | '.join(cells)} |" for cells in table]
        return f"{header}\n{rule}\n", rows, "\n", "\n"
    text = StringIO()
    csv.writer(text, delimiter="," if extension == "csv" else "\t").writerows(table)
    header, *rows = text.getvalue().splitlines()
    return f"{header}\n", rows, "\n", "\n"


def _columns(jobs):
    return [*{key: None for job in jobs for key in job}]


def _cells(job, columns):
    values = (job.get(column, "") for column in columns)
    return [value if isinstance(value, str) else compact(value) for value in values]


def _blocks(rows, count, between):
    numbered = zip(range(count), cycle(row.partition(NUMBER) for row in rows))
    before = ""
    while block := [
        f"{head}{n}{tail}" if has_id else head for n, (head, has_id, tail) in islice(numbered, 4096)
    ]:
        yield before + between.join(block)
        before = between


def _write_workbook(path, workload):
    columns = _columns(workload.sample())
    with xlsxwriter.Workbook(path) as book:  # with shared strings, as Excel saves them
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, columns)
        for row, job in enumerate(workload.jobs(), 1):
            sheet.write_row(row, 0, _cells(job, columns))
