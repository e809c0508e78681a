"""The producer's side of the store: opening a batch, adding chunks, and closing it."""

import math
import secrets
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec
import zstandard

from dartcrane.chunk import Chunk, Output
from dartcrane.errors import BatchCancelledError, DartcraneError, KeyConflictError, OutputError
from dartcrane.store import keys, scripts
from dartcrane.store.scripts import Script, script
from dartcrane.store.server import Command, Server, unknown_batch

# A stored batch outlives its producer. The other two are deleted once their producer has read them.
Kind = Literal["stored", "streamed", "single"]


class AlreadyFailedError(DartcraneError):
    """A worker has failed the batch, so there is no more to send. Its readers learn why."""


class NewBatch(NamedTuple):
    id: str
    kind: Kind
    retention_seconds: int = 0
    chunk_bytes: int = 0
    output: Output = Output()
    name: str | None = None
    key: str | None = None


class Opened(NamedTuple):
    """For a key that is in use, these are of its batch, whose input must be cut as it was before."""

    id: str
    chunks: int
    chunk_bytes: int
    processes: int


class Entry(NamedTuple):
    """A chunk as the store takes it: rows, or only a head that says where they lie."""

    head: bytes
    rows: bytes | None = None
    lines: int = 0
    bytes_in_place: int = 0
    digest: bytes = b""


def new_id() -> str:
    return secrets.token_hex(16)


def open_batch(server: Server, batch: NewBatch) -> Opened:
    [(verdict, *found)] = scripts.run(server, _open(batch))
    if verdict == b"taken":
        raise OutputError(f"another batch is writing to {batch.output.folder!r}; name another folder")
    _accept(verdict, batch.id)
    batch_id, *numbers = found
    return Opened(batch_id.decode(), *map(int, numbers))


def append(server: Server, batch_id: str, index: int, entries: Sequence[Entry]) -> int:
    """Add one chunk with rows, or several with none. Returns the number of worker processes."""
    *_, (verdict, processes) = scripts.run_atomically(server, *_append(batch_id, index, entries))
    _accept(verdict, batch_id)
    return int(processes)


def seal(server: Server, batch_id: str, chunks: int, *, is_small: bool) -> None:
    [verdict] = scripts.run(server, script("seal", batch_id, chunks, int(is_small)))
    _accept(verdict, batch_id)


def hold(server: Server, batch_id: str, chunks: int, *, sealed: bool, for_room: bool) -> None:
    scripts.run(server, script("hold", batch_id, int(for_room), chunks, int(sealed)))


def put_single(server: Server, batch_id: str, chunk: Chunk) -> None:
    """Open, fill and close a batch of single jobs in one round trip."""
    entry = Entry(msgspec.json.encode(chunk.head), chunk.data, chunk.head.lines)
    scripts.run_atomically(
        server,
        _open(NewBatch(batch_id, "single")),
        *_append(batch_id, 0, [entry]),
        script("seal", batch_id, 1, 0),
    )


def collect_single(server: Server, batch_id: str, wait_seconds: float) -> bytes | None:
    """The outcomes of `put_single`'s jobs, if they are ready in time. The batch is then deleted."""
    milliseconds = max(math.ceil(wait_seconds * 1000), 1)
    wait = ("XREAD", "BLOCK", milliseconds, "STREAMS", keys.of_batch(batch_id).events, "0-0")
    _, packed = scripts.run(server, wait, script("collect", batch_id))
    if packed is None:
        return None
    return zstandard.decompress(packed)


def _open(batch: NewBatch) -> Script:
    folder = batch.output.folder
    return script(
        "open",
        batch.id,
        batch.kind,
        batch.retention_seconds * 1000,
        batch.chunk_bytes,
        msgspec.json.encode(batch.output),
        batch.name or "",
        "" if batch.key is None else keys.alias(batch.key),
        "" if folder is None else keys.reservation(folder),
    )


def _append(batch_id: str, index: int, entries: Sequence[Entry]) -> list[Script | Command]:
    steps: list[Script | Command] = []
    arguments: list[object] = []
    for entry in entries:
        arguments += [entry.head, entry.lines, entry.bytes_in_place, entry.digest]
        if entry.rows is not None:
            # redis-py sends a memoryview as it is, and would copy bytes.
            steps.append(("HSETNX", keys.of_batch(batch_id).inputs, index, memoryview(entry.rows)))
    return [*steps, script("append", batch_id, index, *arguments)]


def _accept(verdict: bytes, batch_id: str) -> None:
    if verdict == b"lost":
        raise unknown_batch(batch_id)
    if verdict == b"cancelled":
        raise BatchCancelledError("the batch was cancelled during its upload")
    if verdict == b"failed":
        raise AlreadyFailedError("the batch failed during its upload")
    if verdict == b"conflict":
        # An id gives access to its batch, and this one may be somebody else's.
        raise KeyConflictError("the key names a batch with other content; use a new key")
