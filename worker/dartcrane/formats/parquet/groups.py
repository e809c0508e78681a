"""Reads a row group in bounded memory.

Arrow reads whole rows, and a few bytes can unpack to a row of gigabytes. Nothing in a file's footer
tells such a group from one of many small rows that are alike. So a group that unpacks to far more
than its size is first read by a child process, under a limit.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from tempfile import NamedTemporaryFile
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dartcrane.errors import InputTooLargeError
from dartcrane.formats.arrow.buffers import offsets_of

MOST_MEMORY_BYTES = 384 << 20
READ_BYTES = 1 << 20
_BATCH_BYTES = 8 << 20  # of decoded values
_COLUMN_BYTES = 0.9 * (4 << 20)  # Arrow copies a column each time that it passes a power of two
_BATCH_ROWS = 40_000
_FEW_TEXTS, _LONG_TEXT_BYTES = 8, 1024
_HARMLESS_BYTES = 64 << 20
_USUAL_PACKING = 50  # real jobs unpack to about a third of this many times their size
DAMAGED, TOO_LARGE = 3, 4  # the child's exit codes


class Group:
    """Some columns of one row group. `leaves` are their places among those that Parquet stores."""

    def __init__(self, metadata: pq.FileMetaData, place: int, leaves: list[int]) -> None:
        self._metadata, self._place, self._leaves = metadata, place, leaves

    def batches(self, source: IO[bytes]) -> Iterator[pa.RecordBatch]:
        packed = sum(self._column(leaf).total_compressed_size for leaf in self._leaves)
        if sum(map(self._largest_size, self._leaves)) > max(_HARMLESS_BYTES, _USUAL_PACKING * packed):
            self._try_in_a_child(source)
        return self.unchecked_batches(source)

    def unchecked_batches(self, source: IO[bytes]) -> Iterator[pa.RecordBatch]:
        row_count = self._metadata.row_group(self._place).num_rows
        sizes = [max(1, self._usual_size(leaf)) for leaf in self._leaves]
        share_at_once = min(_BATCH_BYTES / sum(sizes), _COLUMN_BYTES / max(sizes))
        rows_at_once = max(1, min(_BATCH_ROWS, int(row_count * share_at_once)))
        reader = self._reader(source, self._dictionaries_to_keep(source))
        count = 0
        for batch in reader.iter_batches(rows_at_once, [self._place], self._leaves, use_threads=False):
            count += len(batch)
            yield batch
        if count != row_count:
            raise pa.ArrowInvalid(f"a row group has {count:,} of its {row_count:,} rows")

    def _reader(self, source: IO[bytes], dictionaries: list[int]) -> pq.ParquetReader:
        reader = pq.ParquetReader()
        reader.open(
            source,
            metadata=self._metadata,
            read_dictionary=dictionaries,
            buffer_size=READ_BYTES,
            pre_buffer=False,
            arrow_extensions_enabled=True,
        )
        return reader

    def _dictionaries_to_keep(self, source: IO[bytes]) -> list[int]:
        """Many rows can share one long text, which must not be written out before the batch is cut.

        A dictionary of very few texts is kept because that is quicker; with any other it is far slower.
        """
        leaves = list(filter(self._can_stay_a_dictionary, self._leaves))
        if not leaves:
            return []
        first_rows = self._reader(source, leaves).iter_batches(1, [self._place], leaves, use_threads=False)
        first_row = next(first_rows, None)
        if first_row is None:
            return []
        kept = []
        for leaf, column in zip(leaves, first_row.columns, strict=True):
            if pa.types.is_dictionary(column.type) and _is_worth_keeping(column.dictionary):
                kept.append(leaf)
        return kept

    def _column(self, leaf: int) -> pq.ColumnChunkMetaData:
        return self._metadata.row_group(self._place).column(leaf)

    def _usual_size(self, leaf: int) -> int:
        column, width = self._column(leaf), self._metadata.schema.column(leaf).length
        return int(max(column.total_uncompressed_size, column.num_values * max(8, width)))

    def _largest_size(self, leaf: int) -> int:
        column = self._column(leaf)
        shares_text = self._has_dictionary(leaf) or "DELTA_BYTE_ARRAY" in column.encodings
        if column.physical_type == "BYTE_ARRAY" and shares_text and not self._can_stay_a_dictionary(leaf):
            return int(column.num_values * column.total_uncompressed_size)
        return self._usual_size(leaf)

    def _has_dictionary(self, leaf: int) -> bool:
        return any(encoding.endswith("_DICTIONARY") for encoding in self._column(leaf).encodings)

    def _can_stay_a_dictionary(self, leaf: int) -> bool:
        described = self._metadata.schema.column(leaf)
        is_bytes = described.physical_type == "BYTE_ARRAY"
        is_text = is_bytes and described.logical_type.type in ("STRING", "NONE")
        is_top_level = described.path == described.name and not described.max_repetition_level
        is_delta = any(encoding.startswith("DELTA") for encoding in self._column(leaf).encodings)
        return is_text and is_top_level and self._has_dictionary(leaf) and not is_delta

    def _try_in_a_child(self, source: IO[bytes]) -> None:
        with NamedTemporaryFile() as copy:
            for leaf in self._leaves:
                _copy(source, copy, _first_byte(self._column(leaf)), self._column(leaf).total_compressed_size)
            copy.flush()
            child = subprocess.run(
                [sys.executable, "-P", "-m", f"{__package__}.trial", copy.name],
                input=pickle.dumps((self, MOST_MEMORY_BYTES)),
                capture_output=True,
                # Other allocators and thread pools reserve memory that they do not use.
                env=os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"},
            )
        if child.returncode == DAMAGED:
            raise pa.ArrowInvalid(child.stdout.decode(errors="replace"))
        if child.returncode == TOO_LARGE or child.returncode < 0:
            raise InputTooLargeError(
                f"some of its rows need over {MOST_MEMORY_BYTES >> 20} MiB to unpack, the limit"
            )
        if child.returncode:
            raise RuntimeError(f"the process that tries row groups failed: {child.stderr.decode()[-500:]}")


def _is_worth_keeping(dictionary: pa.Array) -> bool:
    return bool(len(dictionary) <= _FEW_TEXTS or np.diff(offsets_of(dictionary)).max() > _LONG_TEXT_BYTES)


def _first_byte(column: pq.ColumnChunkMetaData) -> int:
    return int(column.dictionary_page_offset or column.data_page_offset)


def _copy(source: IO[bytes], copy: IO[bytes], start: int, size: int) -> None:
    """To the same place, so that the footer holds for the copy."""
    source.seek(start)
    copy.seek(start)
    while size > 0 and (block := source.read(min(size, READ_BYTES))):
        size -= copy.write(block)
