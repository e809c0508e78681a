"""What travels between producers and workers: chunks of raw input, and their outcomes."""

from typing import Literal, NamedTuple

from msgspec import Struct

FORMAT_VERSION = 2
MAX_ROW_BYTES = 4 << 20


class Layout(Struct, frozen=True, omit_defaults=True):
    """How a worker reads a chunk. Every syntax but `arrow` is UTF-8, with a newline after each row."""

    syntax: Literal[
        "json",  # a JSON object a line
        "games",  # a dart game a line
        "csv",  # delimited cells, which may be quoted
        "markdown",  # cells between pipes
        "cells",  # a JSON array of strings a line
        "oversized",  # only the start of one row that was past MAX_ROW_BYTES
        "arrow",  # an Arrow IPC stream
        "unreadable",  # no rows, but the reason why a file could not be read
    ]
    delimiter: str = ","
    columns: dict[str, int] = {}  # each field's place in a row
    width: int = 0  # cells in the header
    names: list[str] = []  # the header's cells; format 1 has none


class Head(Struct, frozen=True, omit_defaults=True):
    """All that is known of a chunk without reading it."""

    layout: Layout
    first_row: int
    lines: int
    relaxed: bool = False
    keep: bool = False  # whether each outcome comes with its row's own fields
    columns: dict[str, str] = {}  # by field, the column or key that the user named; "" for none
    file: str | None = None  # set in a batch of several files


class Chunk(NamedTuple):
    head: Head
    data: bytes


class Output(Struct, frozen=True, omit_defaults=True):
    """How and where workers put a batch's outcomes."""

    format: Literal["jsonl", "arrow", "csv", "parquet"] = "jsonl"  # the last two only in a folder
    folder: str | None = None  # with none, they go to Redis
    keep: bool = False
    with_file: bool = False
    integer_ids: bool = False  # in Parquet parts, which must all have one schema


class Block(NamedTuple):
    """Some outcomes in a row, as they are stored."""

    format: Literal["jsonl", "arrow"]
    data: bytes
