"""Fetches a finished chunk's outcomes from where they are: in Redis, whole or in blocks, or in a part."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import IO, cast

import zstandard

from dartcrane.chunk import Block, Output
from dartcrane.client.connection import Connection, Deadline
from dartcrane.errors import InputError, UnknownBatchError
from dartcrane.formats import output as writers
from dartcrane.storage import places
from dartcrane.storage.parts import part_name
from dartcrane.store import batches
from dartcrane.store.batches import Stored, Tally


def counted(tally: Tally, problems: bool) -> int:
    """How many outcomes there are or, with `problems`, how many errors and mismatches."""
    return tally["rejected"] + tally["mismatched" if problems else "scored"]


class Fetcher:
    """One pass over a batch. With `frees`, each trip to Redis also deletes what the last one gave."""

    def __init__(self, connection: Connection, batch_id: str, deadline: Deadline, *, frees: bool) -> None:
        self._connection, self._id, self._deadline, self._frees = connection, batch_id, deadline, frees
        self._given: list[str] = []

    def look(self, index: int, wait_seconds: float) -> batches.Look:
        return self._connection.patiently(
            self._deadline, batches.look, self._id, index, wait_seconds=wait_seconds, free=self._to_free()
        )

    def pass_over(self, index: int, stored: Stored) -> None:
        self._given += [str(index), *_block_fields(index, stored)]

    def blocks(self, index: int, stored: Stored, problems: bool) -> Iterator[tuple[Block, Tally]]:
        if self._output.folder is not None:
            yield from self._from_part(index, stored, problems)
        elif "blocks" in stored.tally:
            for field in _block_fields(index, stored):
                block = self._connection.patiently(
                    self._deadline, batches.block, self._id, field, free=self._to_free()
                )
                self._given.append(field)
                yield self._unpacked(block), block.tally
        else:
            yield self._unpacked(stored), stored.tally
        self._given.append(str(index))

    @cached_property
    def _output(self) -> Output:
        return self._connection.patiently(self._deadline, batches.output, self._id)

    def _to_free(self) -> list[str]:
        given, self._given = self._given, []
        return given if self._frees else []

    def _unpacked(self, stored: Stored) -> Block:
        if stored.packed is None:
            raise batches.gone(self._id)
        return Block(
            "arrow" if self._output.format == "arrow" else "jsonl", zstandard.decompress(stored.packed)
        )

    def _from_part(self, index: int, stored: Stored, problems: bool) -> Iterator[tuple[Block, Tally]]:
        """Anyone may have changed a part, so what it holds is counted. Its blocks come already sifted."""
        url = f"{self._output.folder}/{part_name(self._id, index, self._output)}"
        left = counted(stored.tally, problems=False)
        patiently = partial(self._connection.with_storage, self._deadline)
        try:
            file = patiently(lambda: places.describe(url, url))
            if file.size != stored.tally["part_bytes"]:
                raise InputError(f"{url!r} is not as it was written")
            with places.reading(file, patiently=patiently) as reader:
                for block in writers.read_part(cast(IO[bytes], reader), self._output, stored.tally):
                    left -= writers.count(block)
                    sifted = writers.select(block, problems=problems, offset=0, limit=None)
                    yield sifted, {"rejected": writers.count(sifted), "scored": 0, "mismatched": 0}
            if left:
                raise InputError(f"{url!r} is not as it was written")
        except InputError as error:
            raise UnknownBatchError(f"outcomes of batch {self._id} are gone: {error}") from None


def _block_fields(index: int, stored: Stored) -> list[str]:
    return [f"{index}.{number}" for number in range(stored.tally.get("blocks", 0))]
