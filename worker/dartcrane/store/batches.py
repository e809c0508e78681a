"""The reader's side of the store: a batch's status and outcomes, cancelling and deleting."""

import math
from datetime import UTC, datetime
from typing import Literal, NamedTuple, cast

import msgspec
import zstandard

from dartcrane.chunk import FORMAT_VERSION
from dartcrane.errors import UnknownBatchError
from dartcrane.store import keys
from dartcrane.store.server import Command, Server, script
from dartcrane_schemas import BatchState, BatchStatus


class Piece(NamedTuple):
    """One finished chunk."""

    tally: dict[str, int]
    packed: bytes | None

    def lines(self) -> bytes:
        return zstandard.decompress(self.packed) if self.packed else b""


def status(server: Server, batch_id: str) -> BatchStatus:
    [reply] = server.run(script("status", batch_id))
    return _as_status(batch_id, *reply)


def read(
    server: Server, batch_id: str, index: int, *, wait_seconds: float, with_lines: bool, release: bool
) -> tuple[str, Piece | None]:
    """The batch's state, and the chunk if it is ready in time. `release` frees the one before it."""
    names = keys.of_batch(batch_id)
    before: list[Command] = []
    if release and index:
        before.append(("HDEL", names.outcomes, index - 1, f"{index - 1}:tally"))
    if wait_seconds:
        before.append(_block(names, index, wait_seconds))
    *_, (version, state, ready), (tally, *packed) = server.run(
        *before,
        ("HMGET", names.record, "version", "state", "ready"),
        ("HMGET", names.outcomes, f"{index}:tally", *[index] * with_lines),
    )
    if version != b"%d" % FORMAT_VERSION:
        status(server, batch_id)  # raises the error that fits
    if index >= int(ready):
        return state.decode(), None
    if tally is None or None in packed:
        raise UnknownBatchError(f"outcomes of batch {batch_id} are gone: they expired, or Redis lost them")
    return state.decode(), Piece(msgspec.json.decode(tally), packed[0] if packed else None)


def await_change(server: Server, batch_id: str, seconds: float) -> None:
    """Block until more outcomes are ready, the batch has ended, or the time is up."""
    names = keys.of_batch(batch_id)
    [ready] = server.run(("HGET", names.record, "ready"))
    server.run(_block(names, int(ready or 0), seconds))


def _block(names: keys.BatchKeys, index: int, seconds: float) -> Command:
    return ("XREAD", "BLOCK", math.ceil(seconds * 1000) or 1, "STREAMS", names.events, f"{index}-0")


def cancel(server: Server, batch_id: str) -> None:
    server.run(script("cancel", batch_id))


def delete(server: Server, batch_id: str, *, unless_whole: bool = False) -> None:
    server.run(script("delete", batch_id, int(unless_whole)))


def _as_status(batch_id: str, pairs: list[bytes], now: int, workers: int) -> BatchStatus:
    fields = {name.decode(): value.decode() for name, value in zip(pairs[::2], pairs[1::2], strict=True)}
    record = {name: int(value) for name, value in fields.items() if value.isdigit()}
    scored, rejected, ended_at = record.get("scored", 0), record.get("rejected", 0), record.get("ended_at")
    worked_ms = (ended_at or now) - record.get("started_at", now)
    rate = (scored + rejected) * 1000 / worked_ms if worked_ms > 0 else None
    left = (
        (record["total"] - scored - rejected) / rate
        if rate and workers and fields["state"] == "running"
        else None
    )
    return BatchStatus(
        id=batch_id,
        state=cast(BatchState, fields["state"]),
        total=record["total"],
        scored=scored,
        rejected=rejected,
        checked=record.get("checked", 0),
        mismatched=record.get("mismatched", 0),
        errors={name.removeprefix("error:"): record[name] for name in record if name.startswith("error:")},
        workers=workers,
        waiting_for=None if ended_at else _waiting_for(record, now, workers),
        jobs_per_second=rate and round(rate, 1),
        seconds_left=left and round(left, 1),
        created_at=_moment(record["created_at"]),
        ended_at=_moment(ended_at) if ended_at else None,
        expires_at=_moment(record["expires_at"]),
    )


def _waiting_for(
    record: dict[str, int], now: int, workers: int
) -> Literal["workers", "room", "upload"] | None:
    if record["ready"] < record["chunks"]:
        return None if workers else "workers"
    return "room" if record.get("no_room_until", 0) > now else "upload"


def _moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)
