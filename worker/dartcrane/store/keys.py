"""Every key that dartcrane writes. Each has an expiry, which the Lua scripts set.

A batch, `dartcrane:batch:ID`, and beside it, all expiring together. N is the number of a chunk.

    (itself)    hash        format version, state, times and counters
    :inputs     hash        N:head -> how to read an unfinished chunk, as JSON; N -> its rows, if uploaded;
                            N:read, N:lines, N:before, N:counted -> how far spans of a file have come
    :outcomes   hash        N -> a finished chunk's outcomes, zstd-compressed; N:tally -> its counts;
                            N.K and N.K:tally -> the same for block K of a chunk that was read in place
    :leases     hash        N -> how often an unfinished chunk has been claimed
    :retries    sorted set  the chunks whose leases ran out
    :events     stream      one entry, whose id tells how many chunks are readable; readers block on it
    :digests    list        each chunk's SHA-256, if the batch has a key
"""

from hashlib import sha256
from typing import NamedTuple

from dartcrane.chunk import FORMAT_VERSION

BATCH_PREFIX = "dartcrane:batch:"
BATCHES = "dartcrane:batches"  # sorted set: the latest ids by creation time, for listing
BACKLOG = "dartcrane:backlog"  # sorted set: ID:N for each unfinished chunk, by arrival; for autoscalers
SERVICE = "dartcrane:service"  # hash: running totals
JUNK = "dartcrane:junk"  # list: the start of the latest malformed queue entries, kept for a day

# With the version in these names, no worker takes a later format's work.
_VERSIONED = f"dartcrane:v{FORMAT_VERSION}"
BULK_TURNS = f"{_VERSIONED}:turns:bulk"  # sorted set: ids with a chunk to claim, the next one first
SMALL_TURNS = f"{_VERSIONED}:turns:small"  # sorted set: the same for single jobs and small batches
LEASES = f"{_VERSIONED}:leases"  # sorted set: ID:N for each claimed chunk, by when it is overdue
UNFINISHED = f"{_VERSIONED}:unfinished"  # hash: id -> its share of the backlog; `jobs` -> their sum
DISCARDS = f"{_VERSIONED}:discards"  # list: runs of chunks that are still to leave the backlog
NEWS = f"{_VERSIONED}:news"  # list: what has happened to batches, until a worker logs it
WORKERS = f"{_VERSIONED}:workers"  # sorted set: names, by when they stop counting as alive
HOSTS = f"{_VERSIONED}:hosts"  # sorted set: the same for their hosts
FLEET = f"{_VERSIONED}:fleet"  # hash: each worker's details and jobs, the sum of processes, the last sweep

# Celery's lists of messages, each of which wakes a worker to claim chunks.
BULK_QUEUE = f"dartcrane.bulk.v{FORMAT_VERSION}"
SMALL_QUEUE = f"dartcrane.small.v{FORMAT_VERSION}"
BULK_TASK = "dartcrane.score_bulk"
SMALL_TASK = "dartcrane.score_small"

# Where format 1 kept its unfinished batches and their messages. The sweep takes them over.
FORMAT_1_ACTIVE = "dartcrane:active"
FORMAT_1_QUEUE = "dartcrane.chunks.v1"


class BatchKeys(NamedTuple):
    record: str
    inputs: str
    outcomes: str
    leases: str
    retries: str
    events: str
    digests: str


def of_batch(batch_id: str) -> BatchKeys:
    record = BATCH_PREFIX + batch_id
    return BatchKeys(record, *(f"{record}:{part}" for part in BatchKeys._fields[1:]))


def alias(key: str) -> str:
    """A hash: the id of the batch that was submitted with this key, and how its input was cut."""
    return f"dartcrane:key:{_digest(key)}"


def reservation(folder: str) -> str:
    """A string: the id of the batch whose outcomes go to this folder."""
    return f"dartcrane:folder:{_digest(folder)}"


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()
