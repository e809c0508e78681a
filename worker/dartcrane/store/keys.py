"""Every key that dartcrane writes. Each has an expiry; the Lua scripts set it.

A batch, `dartcrane:batch:ID`, and beside it, all expiring together:

    (itself)    hash    format version, state, times and counters
    :inputs     hash    N -> an unfinished chunk's rows; N:head -> how to read them, as JSON
    :outcomes   hash    N -> a finished chunk's JSON Lines, zstd-compressed; N:tally -> its counts
    :leases     hash    N -> when a chunk in flight was published, and when it is overdue
    :events     stream  one entry, whose id is the number of readable chunks; readers block on it
    :digests    list    each chunk's SHA-256, if the batch has a key

`dartcrane:key:SHA256` is a hash: the id and chunk size of the batch that was submitted with that key.
"""

from hashlib import sha256
from typing import NamedTuple

from dartcrane.chunk import FORMAT_VERSION

BATCHES = "dartcrane:batches"  # sorted set: ids by creation time, for listing
ACTIVE = "dartcrane:active"  # sorted set: ids with unfinished chunks, by when to look for overdue ones
BACKLOG = "dartcrane:backlog"  # sorted set: ID:N for each unfinished chunk, by arrival; for autoscalers
WORKERS = "dartcrane:workers"  # hash: name -> its last heartbeat, as JSON
SERVICE = "dartcrane:service"  # hash: running totals, and what the heartbeats add up to
JUNK = "dartcrane:junk"  # list: the start of the latest malformed queue entries, kept for a day

# Celery's list of chunk messages. With the version in its name, no worker takes a later format's work.
# It alone has no expiry: workers empty it, and so does dropping the last unfinished batch.
CHUNK_QUEUE = f"dartcrane.chunks.v{FORMAT_VERSION}"


class BatchKeys(NamedTuple):
    record: str
    inputs: str
    outcomes: str
    leases: str
    events: str
    digests: str


def record(batch_id: str) -> str:
    return f"dartcrane:batch:{batch_id}"


def of_batch(batch_id: str) -> BatchKeys:
    name = record(batch_id)
    return BatchKeys(name, *(f"{name}:{part}" for part in BatchKeys._fields[1:]))


def for_scripts(batch_id: str) -> tuple[str, ...]:
    """The KEYS of every batch script, in the order of `lua/prelude.lua`."""
    return (*of_batch(batch_id), BATCHES, ACTIVE, BACKLOG, SERVICE, CHUNK_QUEUE)


def alias(key: str) -> str:
    return f"dartcrane:key:{sha256(key.encode(errors='surrogatepass')).hexdigest()}"
