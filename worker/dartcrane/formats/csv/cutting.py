"""Finds the separator from the header, and cuts the rows below into chunks."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

from dartcrane.chunk import Chunk
from dartcrane.errors import InputError
from dartcrane.formats import fields
from dartcrane.formats.csv.grammar import csv_grammar
from dartcrane.formats.cutting import halves
from dartcrane.formats.headers import Grammar, find_headers, is_header, no_header, table_chunks
from dartcrane.formats.text import OPENING_BYTES, opening

COMMA_FIRST = ",;\t|"
TAB_FIRST = "\t,;|"
_FIRST_JOB = re.compile(rb"\d[SDTsdt]|[\[{]\s*\d")


def csv_chunks(
    blocks: Iterator[bytes], delimiters: str, named: Mapping[str, str], chunk_bytes: int
) -> Iterator[Chunk]:
    top, blocks = top_of(blocks)
    if grammar := grammar_of(top, delimiters, named):
        yield from table_chunks(blocks, grammar, named, chunk_bytes)
    elif top.strip():
        raise no_header(named)


def top_of(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The text that has to hold the header, and all the blocks again."""
    head = opening(blocks, _FIRST_JOB.search)
    return head[:OPENING_BYTES] + b"\n", chain([head], blocks)


def grammar_of(top: bytes, delimiters: str, named: Mapping[str, str]) -> Grammar | None:
    """That of the delimiter which gives the fullest header, or the first of several."""
    best, best_size = None, (0, 0)
    for grammar in map(csv_grammar, delimiters):
        for header in find_headers(top, grammar, named):
            size = len(fields.candidates(header.names, named)), len(header.names)
            if size > best_size:
                best, best_size = grammar, size
    if not best and is_header(top.lstrip().partition(b"\n")[0].decode(errors="replace").split(), named):
        raise InputError("its columns are separated by spaces; separate them with tabs or commas")
    return best


def csv_halves(chunk: Chunk) -> tuple[Chunk, Chunk] | None:
    return halves(chunk, csv_grammar(chunk.head.layout.delimiter).rows_end)
