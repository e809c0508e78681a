"""The worker's side of the store: claiming a chunk, keeping its lease, and committing its outcomes."""

from typing import Any, Literal, NamedTuple

import msgspec

from dartcrane.chunk import Output
from dartcrane.store import keys, scripts
from dartcrane.store.scripts import script
from dartcrane.store.server import Server

Lane = Literal["bulk", "small"]

LEASE_SECONDS = 2.5
CLOSING = -1  # stands for a chunk: the writing of _SUCCESS, once all the parts are there


class Claim(NamedTuple):
    batch_id: str
    kind: str
    output: Output
    chunk: int
    head: bytes
    attempt: int
    rows: bytes | None  # only if they are few


class Finished(NamedTuple):
    """What a chunk came to."""

    tally: dict[str, int]
    packed: bytes | None = None  # its outcomes, unless they are in a part or in blocks
    lines: int = 0
    bytes_in_place: int = 0
    failure: str = ""  # why the batch ends after this chunk


class Counted(NamedTuple):
    first_uncounted: int
    lines_before: int | None = None


def lease_milliseconds() -> int:
    return int(LEASE_SECONDS * 1000)


def claim(server: Server, lane: Lane) -> Claim | None:
    [reply] = scripts.run(server, script("claim", lane, lease_milliseconds()))
    return _as_claim(reply)


def rows(server: Server, claim: Claim) -> bytes | None:
    [found] = server.run(("HGET", keys.of_batch(claim.batch_id).inputs, claim.chunk))
    return None if found is None else bytes(found)


def renew(
    server: Server, claim: Claim, waits_for: str, bytes_read: int, worker: str, jobs: int
) -> int | None:
    """The number of the batch's readable chunks, or None if this one is no longer wanted."""
    step = script(
        "renew", claim.batch_id, claim.chunk, lease_milliseconds(), waits_for, bytes_read, worker, jobs
    )
    [ready] = scripts.run(server, step)
    return None if ready is None else int(ready)


def give_back(server: Server, claim: Claim) -> None:
    scripts.run(server, script("give_back", claim.batch_id, claim.chunk))


def count_lines(server: Server, claim: Claim, first: int, known: tuple[int, int] | None) -> Counted | None:
    """Post a chunk and its lines, if `known`, and ask how many lines of the file come before the claim's."""
    [reply] = scripts.run(server, script("count_lines", claim.batch_id, first, claim.chunk, *(known or ())))
    return None if reply is None else Counted(*reply)


def add_block(server: Server, claim: Claim, number: int, packed: bytes, tally: dict[str, int]) -> None:
    field = f"{claim.chunk}.{number}"
    scripts.run_atomically(
        server,
        ("HSETNX", keys.of_batch(claim.batch_id).outcomes, field, memoryview(packed)),
        script("add_block", claim.batch_id, claim.chunk, field, msgspec.json.encode(tally)),
    )


def commit(
    server: Server, claim: Claim, finished: Finished, worker: str, jobs: int, *, then_claim: Lane | None
) -> Claim | None:
    """Finish the chunk and, in the same round trip, claim the lane's next."""
    tally, failure = msgspec.json.encode(finished.tally), finished.failure.encode(errors="backslashreplace")
    sizes = finished.lines, finished.bytes_in_place
    steps = [script("commit", claim.batch_id, claim.chunk, tally, *sizes, worker, jobs, failure)]
    if then_claim:
        steps.append(script("claim", then_claim, lease_milliseconds()))
    if finished.packed is None:
        replies = scripts.run(server, *steps)
    else:
        put = ("HSETNX", keys.of_batch(claim.batch_id).outcomes, claim.chunk, memoryview(finished.packed))
        replies = scripts.run_atomically(server, put, *steps)
    return _as_claim(replies[-1]) if then_claim else None


def _as_claim(reply: list[Any] | None) -> Claim | None:
    if reply is None:
        return None
    batch_id, kind, output, chunk, head, attempt, few_rows = reply
    decoded = msgspec.json.decode(output, type=Output)
    return Claim(batch_id.decode(), kind.decode(), decoded, chunk, head, attempt, few_rows)
