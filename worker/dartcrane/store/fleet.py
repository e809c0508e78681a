"""The workers' heartbeats, which also sweep for overdue work."""

import logging

import msgspec

from dartcrane.store import keys, scripts, work
from dartcrane.store.scripts import script
from dartcrane.store.server import Server

log = logging.getLogger(__name__)


class _News(msgspec.Struct):
    event: str
    id: str
    name: str | None = None


def beat(server: Server, name: str, host: str, processes: int) -> bool:
    """Count as alive for a moment or, with no processes, leave. True for about one worker a second."""
    [is_its_turn] = scripts.run(server, script("beat", name, host, processes))
    if not is_its_turn:
        return False
    [(is_chosen, news)] = scripts.run(server, script("sweep", work.lease_milliseconds()))
    for entry in news:
        item = msgspec.json.decode(entry, type=_News)
        log.info("%s %s", item.event, label(item.id, item.name))
    return bool(is_chosen)


def label(batch_id: str, name: str | None) -> str:
    """A batch, as a log line names it."""
    if name is None:
        return f"batch {batch_id}"
    return f"batch {batch_id} ({name!r})"


def is_consuming(server: Server, host: str) -> bool:
    [verdict] = scripts.run(server, script("health", host))
    return bool(verdict)


def set_aside(server: Server, entry: bytes) -> None:
    server.run_atomically(
        ("LPUSH", keys.JUNK, entry[:4096]), ("LTRIM", keys.JUNK, 0, 99), ("EXPIRE", keys.JUNK, 86400)
    )
