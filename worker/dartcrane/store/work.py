"""The worker's side of the store: claims, commits, heartbeats, and the search for overdue work."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec
import zstandard

from dartcrane.chunk import Chunk, Head, Outcomes
from dartcrane.errors import NewerFormatError
from dartcrane.store import keys
from dartcrane.store.server import Server, script, source

HEARTBEAT_LASTS_MS = 3000
_BATCHES_A_SWEEP = 100


class Claim(NamedTuple):
    chunk: Chunk
    attempt: int
    starts_batch: bool


class Commit(NamedTuple):
    to_publish: list[int]
    ends_batch: bool


class Swept(NamedTuple):
    batch_id: str
    overdue: list[int]
    fresh: list[int]


def claim(server: Server, batch_id: str, index: int) -> Claim | None:
    """The chunk, unless it is finished, cancelled, or in another worker's hands."""
    claimed, data = server.run(
        script("claim", batch_id, index), ("HGET", keys.of_batch(batch_id).inputs, index)
    )
    if claimed is None or data is None:
        return None
    head, attempt, starts_batch = claimed
    return Claim(Chunk(msgspec.json.decode(head, type=Head), data), attempt, bool(starts_batch))


def commit(server: Server, batch_id: str, index: int, head: Head, outcomes: Outcomes, worker: str) -> Commit:
    blank_lines = head.lines - outcomes.tally["scored"] - outcomes.tally["rejected"]
    _, (to_publish, ends_batch) = server.run_atomically(
        ("HSETNX", keys.of_batch(batch_id).outcomes, index, zstandard.compress(outcomes.lines, 1)),
        script("commit", batch_id, index, msgspec.json.encode(outcomes.tally), blank_lines, worker),
    )
    return Commit(to_publish, bool(ends_batch))


def heartbeat(server: Server, name: str, host: str, processes: int) -> int:
    """Count as alive for a moment or, with no processes, leave. Returns Redis's time."""
    arguments = name, host, processes, HEARTBEAT_LASTS_MS
    [now] = server.run(("EVAL", source("heartbeat"), 2, keys.WORKERS, keys.SERVICE, *arguments))
    return int(now)


def sweep(server: Server, now: int) -> Iterator[Swept]:
    [due] = server.run(("ZRANGE", keys.ACTIVE, "-inf", now, "BYSCORE", "LIMIT", 0, _BATCHES_A_SWEEP))
    for batch_id in map(bytes.decode, due):
        with suppress(NewerFormatError):
            [(overdue, fresh)] = server.run(script("sweep", batch_id))
            yield Swept(batch_id, overdue, fresh)


def set_aside(server: Server, entry: bytes) -> None:
    server.run_atomically(
        ("LPUSH", keys.JUNK, entry[:4096]), ("LTRIM", keys.JUNK, 0, 99), ("EXPIRE", keys.JUNK, 86400)
    )
