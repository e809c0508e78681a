"""Reads a batch's record as its status."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING, cast

import msgspec

from dartcrane.chunk import Output

if TYPE_CHECKING:
    from dartcrane_schemas.status import BatchState, BatchStatus, WaitingFor


def whole_number(value: bytes | str | None) -> int:
    # Under Redis 7.2.0 to 7.2.4, format 1 could hold 100,000,000 as 1e+8.
    return int(float(value or 0))


class _Fields:
    def __init__(self, pairs: list[bytes]) -> None:
        words = [word.decode(errors="replace") for word in pairs]
        self.fields = dict(zip(words[::2], words[1::2], strict=True))

    def __getitem__(self, name: str) -> int:
        return whole_number(self.fields.get(name))

    def names_after(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in self.fields if name.startswith(prefix)]

    def moment(self, name: str) -> datetime:
        return datetime.fromtimestamp(self[name] / 1000, UTC)


class Record:
    """What a `BatchStatus` is made from. Loading Pydantic would be a third of a command's start."""

    def __init__(self, batch_id: str, pairs: list[bytes], now: int, workers: int) -> None:
        stored = _Fields(pairs)
        self.id = batch_id
        self.name = stored.fields.get("name")
        self.state = cast("BatchState", stored.fields["state"])
        self.error = stored.fields.get("error")
        self.total = stored["total"]
        self.scored = stored["scored"]
        self.rejected = stored["rejected"]
        self.checked = stored["checked"]
        self.mismatched = stored["mismatched"]
        self.errors = {code: stored[f"error:{code}"] for code in stored.names_after("error:")}
        self.unread_columns = sorted(stored.names_after("unread:"))
        self.to = msgspec.json.decode(stored.fields.get("output", "{}"), type=Output).folder
        self.progress = _progress(stored)
        self.workers = workers
        self.waiting_for = _waiting_for(stored, now, workers)
        self.created_at = stored.moment("created_at")
        self.ended_at = stored.moment("ended_at") if stored["ended_at"] else None
        self.expires_at = stored.moment("expires_at")
        self.jobs_per_second: float | None = None
        self.seconds_left: float | None = None
        seconds = _seconds_worked(stored, now)
        if seconds > 0:
            self.jobs_per_second = round((self.scored + self.rejected) / seconds, 1)
        if seconds > 0 and self.progress and workers and self.state == "running":
            self.seconds_left = round(seconds * (1 - self.progress) / self.progress, 1)

    @property
    def ended(self) -> bool:
        return self.state not in ("receiving", "queued", "running")

    def as_status(self) -> BatchStatus:
        from dartcrane_schemas import BatchStatus

        return BatchStatus(**vars(self))


def _seconds_worked(stored: _Fields, now: int) -> float:
    if not stored["started_at"]:
        return 0
    return ((stored["ended_at"] or now) - stored["started_at"]) / 1000


def _progress(stored: _Fields) -> float:
    if stored.fields["state"] == "done":
        return 1.0
    shares = []
    if stored["bytes_in_place"]:
        shares.append(stored["bytes_read"] / stored["bytes_in_place"])
    if uploaded := stored["total"] - stored["jobs_in_place"]:
        shares.append((stored["scored"] + stored["rejected"]) / uploaded)
    return min(*shares, 1.0) if shares else 0.0


def _waiting_for(stored: _Fields, now: int, workers: int) -> WaitingFor | None:
    if stored["ended_at"]:
        return None
    needs_workers = stored["ready"] < stored["chunks"] or stored["sealed_at"]
    if needs_workers and not workers:
        return "workers"
    if stored["no_storage_until"] > now:
        return "storage"
    if stored["no_room_until"] > now:
        return "room"
    return None if needs_workers else "upload"
