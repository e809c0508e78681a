"""Random jobs are written in each format and read back, in chunks so small that every edge is hit."""

import csv
import gzip
import json
import random

import pytest

from dartcrane import Client
from tests import rules
from tests.formats.saving import delimited, json_lines, markdown, table, workbook

ID_PIECES = [*"a7 ,;|\t\"'\\[]{}<&*=", *"김하늘이바다", "\n", "\r\n", "},", '","', "moves", "result"]


def random_jobs(rng, count, name):
    pieces = [piece for piece in ID_PIECES if not ("md" in name and "\n" in piece)]
    jobs = rules.mixed_jobs(count, rng.random())
    return [job | {"id": f"0{''.join(rng.choices(pieces, k=rng.randint(0, 5)))}0"} for job in jobs]


def saved(rng, jobs, name):
    """The file, and each job's row in it."""
    rows = [range(first, first + len(jobs)) for first in range(4)]
    if name == "xlsx":
        return workbook(table(jobs), constant_memory=rng.random() < 0.5), rows[2]
    if name == "jsonl":
        text, numbers = json_lines(jobs), rows[1]
    elif name == "json":
        text, numbers = json.dumps(jobs, ensure_ascii=False, indent=rng.choice([None, 1])), rows[1]
    elif name == "md":
        text, numbers = markdown(table(jobs)), rows[3]
    else:
        dialect = {
            "delimiter": rng.choice(",;") if name == "csv" else "\t",
            "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        }
        text, numbers, line = "", [], 1
        for row in table(jobs, spell=lambda value: json.dumps(value, indent=rng.choice([None, None, 0]))):
            written = delimited([row], **dialect) + "\r\n" * rng.choice([0, 0, 0, 2])
            numbers.append(line)
            text += written
            line += written.count("\n")
        del numbers[0]
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp949"]))
    return gzip.compress(content, 1) if rng.random() < 0.3 else content, numbers


def check(client, save, rng, name, count):
    jobs = random_jobs(rng, count, name)
    content, rows = saved(rng, jobs, name)
    found = client.submit(save(f"jobs.{name}", content)).results(timeout=120)
    wanted = [(row, job["id"], rules.answer(job)) for row, job in zip(rows, jobs, strict=True)]
    assert [(one.row, one.id, one.result) for one in found] == wanted


@pytest.mark.parametrize("chunk_bytes", [1, 150, 700])
@pytest.mark.parametrize("name", ["jsonl", "json", "csv", "tsv", "txt", "md", "xlsx"])
def test_with_tiny_chunks(service, save, monkeypatch, name, chunk_bytes):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", str(chunk_bytes))
    with Client(service.url) as client:
        check(client, save, random.Random(f"{name} {chunk_bytes}"), name, 30)


def test_a_blank_line_at_the_edge_of_a_chunk_ends_a_markdown_table(service, save, monkeypatch):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", "1")
    path = save("notes.md", "|dartResult|\n|1S2D*3T|\n\n|name|mark|\n|a|1|\n")
    with Client(service.url) as client:
        assert [one.result for one in client.submit(path).results(timeout=120)] == [37]


@pytest.mark.parametrize("name", ["json", "csv", "md"])
def test_with_a_file_of_several_blocks(client, save, monkeypatch, name):
    monkeypatch.setattr("dartcrane.formats.text.BLOCK_BYTES", 1 << 15)
    check(client, save, random.Random(name), name, 1_000)
