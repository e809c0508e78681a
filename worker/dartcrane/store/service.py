"""The store as an operator sees it."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from dartcrane.errors import NewerFormatError, UnknownBatchError
from dartcrane.store import batches, keys
from dartcrane.store.server import Server, source
from dartcrane_schemas import BatchStatus, ServiceStatus, WorkerStatus

_LISTED = 100
_TOTALS = ("scored", "rejected", "mismatched", "recoveries")


def ping(server: Server) -> None:
    server.run(["PING"])


def ended_or_gone(server: Server, batch_ids: Iterable[str]) -> set[str]:
    names = list(batch_ids)
    [places] = server.run(("EVAL", source("ended"), len(names), *map(keys.record, names)))
    return {names[place] for place in places}


def live_workers(server: Server) -> list[WorkerStatus]:
    clock, pairs = server.run(["TIME"], ["HGETALL", keys.WORKERS])
    beats = sorted(zip(map(bytes.decode, pairs[::2]), map(msgspec.json.decode, pairs[1::2]), strict=True))
    return [
        WorkerStatus(name=name, host=beat["host"], processes=beat["processes"], jobs_per_second=beat["rate"])
        for name, beat in beats
        if beat["alive_until"] > _milliseconds(clock)
    ]


def backlog_chunks(server: Server) -> int:
    return int(server.run(["ZCARD", keys.BACKLOG])[0])


def status(server: Server) -> ServiceStatus:
    clock, recent, active, oldest, totals = server.run(
        ["TIME"],
        ["ZRANGE", keys.BATCHES, 0, _LISTED - 1, "REV"],
        ["ZRANGE", keys.ACTIVE, 0, -1],
        ["ZRANGE", keys.BACKLOG, 0, 0, "WITHSCORES"],
        ["HMGET", keys.SERVICE, *_TOTALS],
    )
    counts = server.run(
        *(["HMGET", keys.of_batch(name.decode()).record, "total", *_TOTALS[:2]] for name in active)
    )
    used_memory, max_memory = server.memory()
    return ServiceStatus(
        batches=_readable(server, {*recent, *active[:_LISTED]}),
        workers=live_workers(server),
        backlog_chunks=backlog_chunks(server),
        backlog_jobs=sum(
            int(total or 0) - int(scored or 0) - int(rejected or 0) for total, scored, rejected in counts
        ),
        oldest_waiting_seconds=(_milliseconds(clock) - float(oldest[1])) / 1000 if oldest else 0,
        used_memory=used_memory,
        max_memory=max_memory,
        **{name: int(total or 0) for name, total in zip(_TOTALS, totals, strict=True)},
    )


def _readable(server: Server, batch_ids: set[bytes]) -> list[BatchStatus]:
    found = []
    for batch_id in batch_ids:
        with suppress(UnknownBatchError, NewerFormatError):
            found.append(batches.status(server, batch_id.decode()))
    return sorted(found, key=lambda batch: batch.created_at, reverse=True)


def _milliseconds(clock: list[bytes]) -> int:
    return int(clock[0]) * 1000 + int(clock[1]) // 1000
