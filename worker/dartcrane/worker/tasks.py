"""What a pool process does when a message wakes it: claim chunks, score them, and commit their outcomes."""

import logging
import time
from contextlib import suppress
from functools import cache, lru_cache

import msgspec

from dartcrane.chunk import Chunk, Head
from dartcrane.errors import (
    FileAccessError,
    OutputError,
    RedisUnavailableError,
    StorageUnavailableError,
    UnknownBatchError,
)
from dartcrane.settings import load_settings
from dartcrane.storage.roots import Roots
from dartcrane.storage.spans import InPlace
from dartcrane.store import batches, work
from dartcrane.store.server import Server
from dartcrane.worker import delivery
from dartcrane.worker.in_place import SpanReader
from dartcrane.worker.lease import Lease, UnwantedError

# A task goes on to further chunks for this long. Then it ends, so that its worker can stop or be revoked.
TURN_SECONDS = 0.25
_RECORD_BYTES = 1024  # outcomes that outgrow their rows by less are not worth a look at Redis's memory

log = logging.getLogger(__name__)


def score_bulk(server: Server, worker: str) -> None:
    _serve("bulk", server, worker)


def score_small(server: Server, worker: str) -> None:
    _serve("small", server, worker)


@cache
def _roots() -> Roots:
    return Roots.from_setting(load_settings().storage)


def _serve(lane: work.Lane, server: Server, worker: str) -> None:
    """Whatever goes wrong with a chunk, its lease runs out and it is claimed again."""
    turn_ends = time.monotonic() + TURN_SECONDS
    try:
        claim = work.claim(server, lane)
        while claim:
            with Lease(server, worker, claim).held() as lease:
                claim = _work_on(lease, _roots(), lane, turn_ends)
    except RedisUnavailableError as error:
        log.warning("left a chunk for later: %s", error)


def _work_on(lease: Lease, roots: Roots, lane: work.Lane, turn_ends: float) -> work.Claim | None:
    """Returns the next claim, if there is one to go on with."""
    server, claim = lease.server, lease.claim
    try:
        finished, growth = _finish(lease, roots)
        next_lane = lane if time.monotonic() < turn_ends else None
        jobs = lease.untold_jobs()
        return lease.with_redis(
            lambda: work.commit(server, claim, finished, lease.worker, jobs, then_claim=next_lane), growth
        )
    except (UnwantedError, UnknownBatchError):
        pass
    except StorageUnavailableError as error:
        _warn_once(f"batch {claim.batch_id} waits: {error}", minute=time.monotonic() // 60)
        work.give_back(server, claim)
    except (FileAccessError, OutputError) as error:
        with suppress(UnknownBatchError):
            batches.fail(server, claim.batch_id, str(error))
    return None


def _finish(lease: Lease, roots: Roots) -> tuple[work.Finished, int]:
    """What the chunk comes to, and how many bytes more Redis holds once that is committed."""
    if lease.claim.chunk == work.CLOSING:
        delivery.close_folder(lease, roots)
        return work.Finished({}), 0
    if "type" in msgspec.json.decode(lease.claim.head, type=dict[str, msgspec.Raw]):
        return _finish_in_place(lease, roots), 0
    chunk = _uploaded_chunk(lease)
    if lease.claim.output.folder is not None:
        tally = delivery.write_part(lease, roots, [chunk], lease.claim.output)
        return work.Finished(tally, lines=chunk.head.lines), 0
    packed, tally = delivery.pack(lease, chunk)
    return work.Finished(tally, packed, chunk.head.lines), len(packed) - len(chunk.data) - _RECORD_BYTES


def _uploaded_chunk(lease: Lease) -> Chunk:
    server, claim = lease.server, lease.claim
    rows = claim.rows
    if rows is None:
        rows = lease.with_redis(lambda: work.rows(server, claim))
    if rows is None:
        raise UnwantedError("the chunk's rows are gone")
    return Chunk(msgspec.json.decode(claim.head, type=Head), rows)


def _finish_in_place(lease: Lease, roots: Roots) -> work.Finished:
    head = msgspec.json.decode(lease.claim.head, type=InPlace)
    reader = SpanReader(lease, roots, head)
    if lease.claim.output.folder is None:
        tally = delivery.store_blocks(lease, reader.chunks())
    else:
        tally = delivery.write_part(lease, roots, reader.chunks(), reader.output())
    return work.Finished(tally, bytes_in_place=head.size, failure=reader.failure)


@lru_cache(maxsize=64)
def _warn_once(message: str, minute: float) -> None:
    log.warning("%s", message)
