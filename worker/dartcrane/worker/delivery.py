"""Scores chunks, and puts their outcomes where the batch wants them: in Redis, or in its folder."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import chain

import zstandard

from dartcrane import scoring
from dartcrane.chunk import Chunk, Output
from dartcrane.formats import output as writers
from dartcrane.outcomes import Outcomes
from dartcrane.storage import local, parts, places
from dartcrane.storage.roots import Roots, is_url
from dartcrane.store import batches, work
from dartcrane.worker.lease import Lease
from dartcrane.worker.quarantine import score_in_quarantine

Tally = dict[str, int]

log = logging.getLogger(__name__)


def pack(lease: Lease, chunk: Chunk) -> tuple[bytes, Tally]:
    """An uploaded chunk's outcomes as Redis holds them, and their counts."""
    tally = _empty_tally()
    [outcomes] = _scored(lease, [chunk], tally)
    return _packed(outcomes, lease.claim.output), tally


def store_blocks(lease: Lease, chunks: Iterable[Chunk]) -> Tally:
    """Put a span's outcomes in Redis a block at a time, since there may be any number of them."""
    tally, blocks = _empty_tally(), 0
    for outcomes in filter(len, _scored(lease, chunks, tally)):
        packed = _packed(outcomes, lease.claim.output)
        lease.with_redis(
            partial(work.add_block, lease.server, lease.claim, blocks, packed, outcomes.tally), len(packed)
        )
        blocks += 1
    return {**tally, "blocks": blocks}


def write_part(lease: Lease, roots: Roots, chunks: Iterable[Chunk], output: Output) -> Tally:
    folder, root = _folder(output, roots)
    tally = _empty_tally()
    scored = filter(len, _scored(lease, chunks, tally))
    first = next(scored, None)
    if first is None:
        return tally
    name = parts.part_name(lease.claim.batch_id, lease.claim.chunk, output)
    with places.creating(folder, name, root, lease.with_storage) as file:
        for_reading = writers.write_part(chain([first], scored), output, file)
        size = file.tell()
        lease.check()
    return {**tally, **for_reading, "part_bytes": size}


def close_folder(lease: Lease, roots: Roots) -> None:
    """Say in the folder that all its parts are there."""
    folder, root = _folder(lease.claim.output, roots)
    status = lease.with_redis(lambda: batches.record(lease.server, lease.claim.batch_id)).as_status()
    if status.ended:
        return
    now = datetime.now(UTC)
    expires_at = now + lease.with_redis(lambda: batches.retention(lease.server, status.id))
    times = {"ended_at": now, "expires_at": expires_at, "seconds_left": None}
    done = status.model_copy(update={"state": "done", "progress": 1.0, "waiting_for": None, **times})
    if not is_url(folder):
        local.remove_unfinished(folder, root, parts.mark(status.id))
    with places.creating(folder, parts.SUCCESS, root, lease.with_storage) as file:
        file.write(done.model_dump_json().encode() + b"\n")


def _folder(output: Output, roots: Roots) -> tuple[str, str]:
    assert output.folder is not None
    return output.folder, roots.require(output.folder, output.folder)


def _empty_tally() -> Counter[str]:
    return Counter(scored=0, rejected=0, mismatched=0)


def _scored(lease: Lease, chunks: Iterable[Chunk], tally: Counter[str]) -> Iterator[Outcomes]:
    """Each chunk's outcomes, which are added to the tally."""
    claim, score = lease.claim, scoring.score_chunk
    if lease.is_suspect:
        log.warning(
            "chunk %d of batch %s is in quarantine, at attempt %d", claim.chunk, claim.batch_id, claim.attempt
        )
        score = score_in_quarantine
    for number, chunk in enumerate(chunks):
        lease.check()
        outcomes = score(chunk)
        # The names of unread columns come from the batch's start alone, so that they cannot pile up.
        is_start = claim.chunk == 0 and number == 0
        tally.update(
            {name: n for name, n in outcomes.tally.items() if is_start or not name.startswith("unread:")}
        )
        lease.jobs += len(outcomes)
        yield outcomes


def _packed(outcomes: Outcomes, output: Output) -> bytes:
    return zstandard.compress(writers.to_block(outcomes, output).data, 1)
