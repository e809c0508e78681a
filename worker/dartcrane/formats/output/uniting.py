"""Gives a batch's tables one schema, though their ids and their kept columns may differ."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import pyarrow as pa

from dartcrane.chunk import Output
from dartcrane.errors import OutputError
from dartcrane.formats.output.columns import JSON, whole
from dartcrane.formats.output.json_text import cell_texts
from dartcrane.formats.output.names import OWN_COLUMNS, PREFIX
from dartcrane.formats.output.table import packed, unpacked
from dartcrane.outcomes import INT64

MOST_COLUMNS = 16_384  # as in Excel
_NOT_TEXT = {"row": pa.int64(), "result": pa.int64(), "expected": pa.int64(), "match": pa.bool_()}
OWN_TYPES = {name: _NOT_TEXT.get(name.removeprefix(PREFIX), pa.string()) for name in OWN_COLUMNS}
ID, EXPECTED = PREFIX + "id", PREFIX + "expected"


class Columns:
    """The columns of all the tables that were added, in order of first sight."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._kept: dict[str, set[pa.DataType]] = {}
        self._id_types: set[pa.DataType] = set()

    def add(self, table: pa.Table) -> None:
        for field in table.schema:
            if field.name == ID:
                self._id_types.add(field.type)
            elif field.name not in OWN_TYPES:
                self._kept.setdefault(field.name, set()).add(field.type)
        if len(self._kept) + len(OWN_TYPES) > MOST_COLUMNS:
            raise OutputError(
                f"the rows have over {MOST_COLUMNS:,} different fields; write JSON Lines instead"
            )

    def types(self) -> dict[str, pa.DataType]:
        types = {name: _common(seen) for name, seen in self._kept.items()} | OWN_TYPES
        types[ID] = _common(self._id_types)
        if not self._output.with_file:
            del types[PREFIX + "file"]
        return types

    def headings(self) -> list[str]:
        """Ours need their prefix only beside the user's."""
        if self._output.keep:
            return list(self.types())
        return [name.removeprefix(PREFIX) for name in self.types()]

    def schema(self) -> pa.Schema:
        return pa.schema(zip(self.headings(), self.types().values(), strict=True))

    def of(self, table: pa.Table) -> list[pa.Array]:
        """A table's columns as they are, and nulls for those that it lacks."""
        own = dict(zip(table.column_names, table.columns, strict=True))
        return [whole(own[name]) if name in own else pa.nulls(len(table)) for name in self.types()]

    def conformed(self, table: pa.Table, schema: pa.Schema) -> pa.Table:
        columns = zip(self.types(), self.of(table), schema.types, strict=True)
        arrays = [_as_type(_within_64_bits(name, column), type_) for name, column, type_ in columns]
        return pa.Table.from_arrays(arrays, schema=schema)


class Spool:
    """Holds tables on disk until all their columns are known, so that memory stays flat."""

    def __init__(self, file: IO[bytes], columns: Columns) -> None:
        self._file = file
        self._columns = columns
        self._sizes: list[int] = []

    def add(self, table: pa.Table) -> None:
        self._columns.add(table)
        self._sizes.append(self._file.write(packed(table)))

    def __iter__(self) -> Iterator[pa.Table]:
        self._file.seek(0)
        for size in self._sizes:
            yield unpacked(self._file.read(size))


@contextmanager
def spooled(tables: Iterable[pa.Table], columns: Columns) -> Iterator[Spool]:
    """The tables again, once `columns` has seen them all."""
    with TemporaryFile() as file:
        spool = Spool(file, columns)
        for table in tables:
            spool.add(table)
        yield spool


def one_table(tables: Iterable[pa.Table], output: Output) -> pa.Table:
    columns, tables = Columns(output), list(tables)
    for table in tables:
        columns.add(table)
    schema = columns.schema()
    return pa.concat_tables([columns.conformed(table, schema) for table in tables] or [schema.empty_table()])


def _common(seen: set[pa.DataType]) -> pa.DataType:
    """The type that all share, or else text."""
    types = seen - {pa.null()}
    if len(types) == 1 and JSON not in types:
        return types.pop()
    if types and all(map(pa.types.is_integer, types)) and pa.uint64() not in types:
        return pa.int64()
    return pa.string()


def _within_64_bits(name: str, column: pa.Array) -> pa.Array:
    """A larger answer becomes null. It is no reason for a schema of its own, and its match stays false."""
    if name != EXPECTED or column.type != JSON:
        return column
    numbers = [None if text is None else int(text) for text in column.storage.to_pylist()]
    fitting = [number if number is not None and number in INT64 else None for number in numbers]
    return pa.array(fitting, pa.int64())


def _as_type(column: pa.Array, type_: pa.DataType) -> pa.Array:
    if column.type == type_:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), type_)
    return cell_texts(column) if type_ == pa.string() else column.cast(type_)
