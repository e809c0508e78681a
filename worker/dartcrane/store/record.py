"""Reads a batch's record as its status."""

from datetime import UTC, datetime
from typing import cast

import msgspec

from dartcrane.chunk import Output
from dartcrane_schemas.status import BatchState, BatchStatus, WaitingFor


def whole_number(value: bytes | str | None) -> int:
    # Under Redis 7.2.0 to 7.2.4, format 1 could hold 100,000,000 as 1e+8.
    return int(float(value or 0))


class _Record:
    def __init__(self, pairs: list[bytes]) -> None:
        words = [word.decode(errors="replace") for word in pairs]
        self.fields = dict(zip(words[::2], words[1::2], strict=True))

    def __getitem__(self, name: str) -> int:
        return whole_number(self.fields.get(name))

    def names_after(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in self.fields if name.startswith(prefix)]

    def moment(self, name: str) -> datetime:
        return datetime.fromtimestamp(self[name] / 1000, UTC)


def as_status(batch_id: str, pairs: list[bytes], now: int, workers: int) -> BatchStatus:
    record = _Record(pairs)
    state = cast(BatchState, record.fields["state"])
    progress, seconds = _progress(record), _seconds_worked(record, now)
    rate = left = None
    if seconds > 0:
        rate = round((record["scored"] + record["rejected"]) / seconds, 1)
    if seconds > 0 and progress and workers and state == "running":
        left = round(seconds * (1 - progress) / progress, 1)
    return BatchStatus(
        id=batch_id,
        name=record.fields.get("name"),
        state=state,
        error=record.fields.get("error"),
        total=record["total"],
        scored=record["scored"],
        rejected=record["rejected"],
        checked=record["checked"],
        mismatched=record["mismatched"],
        errors={code: record[f"error:{code}"] for code in record.names_after("error:")},
        unread_columns=sorted(record.names_after("unread:")),
        to=msgspec.json.decode(record.fields.get("output", "{}"), type=Output).folder,
        progress=progress,
        workers=workers,
        waiting_for=_waiting_for(record, now, workers),
        jobs_per_second=rate,
        seconds_left=left,
        created_at=record.moment("created_at"),
        ended_at=record.moment("ended_at") if record["ended_at"] else None,
        expires_at=record.moment("expires_at"),
    )


def _seconds_worked(record: _Record, now: int) -> float:
    if not record["started_at"]:
        return 0
    return ((record["ended_at"] or now) - record["started_at"]) / 1000


def _progress(record: _Record) -> float:
    if record.fields["state"] == "done":
        return 1.0
    shares = []
    if record["bytes_in_place"]:
        shares.append(record["bytes_read"] / record["bytes_in_place"])
    if uploaded := record["total"] - record["jobs_in_place"]:
        shares.append((record["scored"] + record["rejected"]) / uploaded)
    return min(*shares, 1.0) if shares else 0.0


def _waiting_for(record: _Record, now: int, workers: int) -> WaitingFor | None:
    if record["ended_at"]:
        return None
    needs_workers = record["ready"] < record["chunks"] or record["sealed_at"]
    if needs_workers and not workers:
        return "workers"
    if record["no_storage_until"] > now:
        return "storage"
    if record["no_room_until"] > now:
        return "room"
    return None if needs_workers else "upload"
