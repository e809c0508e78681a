"""The store as an operator sees it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from dartcrane.errors import NewerFormatError, UnknownBatchError
from dartcrane.store import batches, scripts
from dartcrane.store.scripts import script
from dartcrane.store.server import Server

if TYPE_CHECKING:
    from dartcrane_schemas import BatchStatus, ServiceStatus, WorkerStatus

_LISTED = 100
_COMPARED_AT_ONCE = 500


def ping(server: Server) -> None:
    server.run(["PING"])


def ended_or_gone(server: Server, batch_ids: Iterable[str]) -> set[str]:
    return changed(server, dict.fromkeys(batch_ids))


def changed(server: Server, seen: Mapping[str, int | None]) -> set[str]:
    """The batches that have ended, are gone, or no longer have that number of readable outcomes."""
    words = [word for batch_id, count in seen.items() for word in (batch_id, "" if count is None else count)]
    step = 2 * _COMPARED_AT_ONCE
    pages = [script("changed", *words[start : start + step]) for start in range(0, len(words), step)]
    return {batch_id.decode() for page in scripts.run(server, *pages) for batch_id in page}


def status(server: Server, *, with_batches: bool = True) -> ServiceStatus:
    from dartcrane_schemas import ServiceStatus

    [(encoded, latest, unfinished, workers)] = scripts.run(server, script("overview", _LISTED))
    figures = {name: int(figure) for name, figure in msgspec.json.decode(encoded).items()}
    oldest_waiting_seconds = figures.pop("oldest_waiting_ms") / 1000
    used_memory, max_memory = server.memory()
    return ServiceStatus(
        batches=_readable(server, {*latest, *unfinished} - {b"jobs"}) if with_batches else [],
        workers=[_worker(name, details) for name, details in sorted(workers) if details],
        oldest_waiting_seconds=oldest_waiting_seconds,
        used_memory=used_memory,
        max_memory=max_memory,
        **figures,
    )


def _worker(name: bytes, encoded: bytes) -> WorkerStatus:
    from dartcrane_schemas import WorkerStatus

    details = msgspec.json.decode(encoded)
    return WorkerStatus(
        name=name.decode(),
        host=details["host"],
        processes=details["processes"],
        jobs_per_second=details["rate"],
    )


def _readable(server: Server, batch_ids: set[bytes]) -> list[BatchStatus]:
    found = []
    for batch_id in batch_ids:
        with suppress(UnknownBatchError, NewerFormatError):
            found.append(batches.record(server, batch_id.decode()).as_status())
    return sorted(found, key=lambda batch: batch.created_at, reverse=True)
