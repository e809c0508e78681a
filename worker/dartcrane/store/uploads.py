"""The producer's side of the store: opening a batch, adding chunks, and closing it."""

import secrets
from hashlib import sha256
from typing import Literal, NamedTuple

import msgspec

from dartcrane.chunk import Chunk
from dartcrane.errors import BatchCancelledError, KeyConflictError
from dartcrane.store import keys
from dartcrane.store.server import Command, Server, script, unknown_batch

# A stored batch outlives its producer. The other two are deleted once their producer has read them.
Kind = Literal["stored", "streamed", "single"]


class Appended(NamedTuple):
    to_publish: list[int]
    window: int


def new_id() -> str:
    return secrets.token_hex(16)


def open_batch(
    server: Server, batch_id: str, kind: Kind, retention_seconds: int, chunk_bytes: int, key: str | None
) -> tuple[str, int, int]:
    """The id, chunk size and chunks so far. For a key that is in use, they are those of its batch."""
    alias = "" if key is None else keys.alias(key)
    [(found, size, chunks)] = server.run(
        script("open", batch_id, kind, retention_seconds * 1000, chunk_bytes, alias)
    )
    return found.decode(), int(size), int(chunks)


def append(server: Server, batch_id: str, index: int, chunk: Chunk, *, keyed: bool) -> Appended:
    _, (verdict, to_publish, window) = server.run_atomically(*_append(batch_id, index, chunk, keyed))
    _accept(verdict, batch_id)
    return Appended(to_publish, window)


def seal(server: Server, batch_id: str, chunks: int) -> None:
    [verdict] = server.run(script("seal", batch_id, chunks))
    _accept(verdict, batch_id)


def hold(server: Server, batch_id: str, chunks: int, *, sealed: bool, for_room: bool) -> None:
    server.run(script("hold", batch_id, int(for_room), chunks, int(sealed)))


def put_single(server: Server, batch_id: str, chunk: Chunk) -> list[int]:
    """Open, fill and close a batch of one job in one round trip. Returns the chunks to publish."""
    opening, sealing = script("open", batch_id, "single", 0, 0, ""), script("seal", batch_id, 1)
    _, _, (_, to_publish, _), _ = server.run_atomically(opening, *_append(batch_id, 0, chunk, False), sealing)
    return list(to_publish)


def _append(batch_id: str, index: int, chunk: Chunk, keyed: bool) -> list[Command]:
    head = msgspec.json.encode(chunk.head)
    digest = sha256(head + chunk.data).digest() if keyed else b""
    return [
        # redis-py sends a memoryview as it is, and would copy bytes.
        ("HSETNX", keys.of_batch(batch_id).inputs, index, memoryview(chunk.data)),
        script("append", batch_id, index, head, chunk.head.lines, digest),
    ]


def _accept(verdict: bytes, batch_id: str) -> None:
    if verdict == b"lost":
        raise unknown_batch(batch_id)
    if verdict == b"cancelled":
        raise BatchCancelledError(f"batch {batch_id} was cancelled during its upload")
    if verdict == b"conflict":
        raise KeyConflictError(
            f"the key names batch {batch_id}, which has other content; use a new key or delete that batch"
        )
