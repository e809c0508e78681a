"""Blocks: outcomes as Redis holds them, in JSON Lines or Arrow."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from dartcrane.chunk import Block, Output
from dartcrane.formats.output.lines import select_lines

if TYPE_CHECKING:
    import pyarrow as pa

    from dartcrane.outcomes import Outcomes


def to_block(outcomes: "Outcomes", output: Output) -> Block:
    if output.format == "jsonl":
        from dartcrane.formats.output.jsonl import json_lines

        return Block("jsonl", json_lines(outcomes, keep=output.keep))
    from dartcrane.formats.output.table import packed, table_of_outcomes

    return Block("arrow", packed(table_of_outcomes(outcomes, output)))


def select(block: Block, *, problems: bool = False, offset: int = 0, limit: int | None = None) -> Block:
    """`problems` keeps only errors and mismatches. `offset` and `limit` count what is left."""
    if not problems and not offset and limit is None:
        return block
    wanted = slice(offset, None if limit is None else offset + limit)
    if block.format == "jsonl":
        return Block("jsonl", select_lines(block.data, problems, wanted))
    from dartcrane.formats.output.table import only_problems, packed, unpacked

    table = unpacked(block.data)
    if problems:
        table = only_problems(table)
    return Block("arrow", packed(table[wanted]))


def count(block: Block) -> int:
    if block.format == "jsonl":
        return block.data.count(b"\n")
    from dartcrane.formats.output.table import unpacked

    return len(unpacked(block.data))


def as_json_lines(blocks: Iterable[Block]) -> Iterator[bytes]:
    for block in blocks:
        if block.format == "jsonl":
            yield block.data
        else:
            from dartcrane.formats.output.table import lines_of_table, unpacked

            yield lines_of_table(unpacked(block.data))


def as_tables(blocks: Iterable[Block], output: Output) -> Iterator["pa.Table"]:
    from dartcrane.formats.output.table import table_of_lines, unpacked

    for block in blocks:
        if block.format == "jsonl":
            yield table_of_lines(block.data, output)
        else:
            yield unpacked(block.data)
