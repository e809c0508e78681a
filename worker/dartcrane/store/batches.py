"""The reader's side of the store: a batch's status and outcomes, cancelling and deleting."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import msgspec

from dartcrane.chunk import FORMAT_VERSION, Output
from dartcrane.errors import UnknownBatchError
from dartcrane.store import keys, scripts
from dartcrane.store.record import Record, whole_number
from dartcrane.store.scripts import script
from dartcrane.store.server import Command, Server

Tally = dict[str, int]


class Stored(NamedTuple):
    """A finished chunk, or a block of one. `packed` is None if its outcomes are elsewhere."""

    tally: Tally
    packed: bytes | None


class Look(NamedTuple):
    """A batch as a reader finds it."""

    state: str
    ready: int  # chunks that can be read
    outcomes: int  # in those chunks
    chunk: Stored | None


def record(server: Server, batch_id: str) -> Record:
    [reply] = scripts.run(server, script("status", batch_id))
    return Record(batch_id, *reply)


def output(server: Server, batch_id: str) -> Output:
    [(version, found)] = server.run(("HMGET", keys.of_batch(batch_id).record, "version", "output"))
    _check_version(server, batch_id, version)
    return msgspec.json.decode(found or b"{}", type=Output)


def retention(server: Server, batch_id: str) -> timedelta:
    [milliseconds] = server.run(("HGET", keys.of_batch(batch_id).record, "retention"))
    return timedelta(milliseconds=whole_number(milliseconds))


def look(server: Server, batch_id: str, index: int, *, wait_seconds: float, free: Sequence[str]) -> Look:
    """The batch, with the chunk if that is ready in time. `free` names outcomes that have been read."""
    names = keys.of_batch(batch_id)
    before = _freeing(names, free)
    if wait_seconds:
        before.append(_wait_for(names, index, wait_seconds))
    *_, (version, state, *counts), (tally, packed) = server.run(
        *before,
        ("HMGET", names.record, "version", "state", "ready", "scored", "rejected"),
        ("HMGET", names.outcomes, f"{index}:tally", index),
    )
    _check_version(server, batch_id, version)
    ready, scored, rejected = map(whole_number, counts)
    chunk = None
    if index < ready:
        chunk = Stored(_decode_tally(batch_id, tally), packed)
    return Look(state.decode(), ready, scored + rejected, chunk)


def block(server: Server, batch_id: str, field: str, *, free: Sequence[str]) -> Stored:
    names = keys.of_batch(batch_id)
    *_, (tally, packed) = server.run(
        *_freeing(names, free), ("HMGET", names.outcomes, f"{field}:tally", field)
    )
    return Stored(_decode_tally(batch_id, tally), packed)


def tallies(server: Server, batch_id: str, first: int, most: int) -> list[Tally]:
    """The counts of the readable chunks from `first` on."""
    names = keys.of_batch(batch_id)
    fields = [f"{index}:tally" for index in range(first, first + most)]
    ready, found = server.run(("HGET", names.record, "ready"), ("HMGET", names.outcomes, *fields))
    readable = max(whole_number(ready) - first, 0)
    return [_decode_tally(batch_id, tally) for tally in found[:readable]]


def await_end(server: Server, batch_id: str, seconds: float) -> None:
    """Block until the batch has ended, or the time is up."""
    names = keys.of_batch(batch_id)
    [chunks] = server.run(("HGET", names.record, "chunks"))
    server.run(_wait_for(names, whole_number(chunks), seconds))


def cancel(server: Server, batch_id: str) -> None:
    _stop(server, script("stop", batch_id, ""))


def fail(server: Server, batch_id: str, cause: str) -> None:
    _stop(server, script("stop", batch_id, cause.encode(errors="backslashreplace")))


def delete(server: Server, batch_id: str, *, unless_whole: bool = False) -> None:
    _stop(server, script("delete", batch_id, int(unless_whole)))


def gone(batch_id: str) -> UnknownBatchError:
    return UnknownBatchError(f"outcomes of batch {batch_id} are gone: they expired, or Redis lost them")


def _stop(server: Server, step: scripts.Script) -> None:
    """A large batch leaves the backlog in many steps, so that none blocks Redis."""
    [has_more] = scripts.run(server, step)
    while has_more:
        [has_more] = scripts.run(server, script("discard"))


def _wait_for(names: keys.BatchKeys, index: int, seconds: float) -> Command:
    """Blocks until the chunk is readable, or the batch has ended with all chunks before it."""
    return ("XREAD", "BLOCK", max(math.ceil(seconds * 1000), 1), "STREAMS", names.events, f"{index}-0")


def _freeing(names: keys.BatchKeys, fields: Sequence[str]) -> list[Command]:
    return [("HDEL", names.outcomes, field, f"{field}:tally") for field in fields]


def _check_version(server: Server, batch_id: str, version: bytes | None) -> None:
    if version is None or int(version) > FORMAT_VERSION:
        record(server, batch_id)  # raises the error that fits


def _decode_tally(batch_id: str, tally: bytes | None) -> Tally:
    if tally is None:
        raise gone(batch_id)
    return msgspec.json.decode(tally, type=Tally)
