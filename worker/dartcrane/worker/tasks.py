"""What a worker's pool processes do with a message."""

import logging
import os
import socket
from typing import Any

import msgspec

from dartcrane.broker import App
from dartcrane.chunk import FORMAT_VERSION
from dartcrane.errors import NewerFormatError, RedisUnavailableError
from dartcrane.formats.objects import single_chunk
from dartcrane.scoring import score_chunk
from dartcrane.store import work
from dartcrane.worker.quarantine import score_in_quarantine

TRUSTED_ATTEMPTS = 2

log = logging.getLogger(__name__)


def worker_name(process_id: int) -> str:
    return f"{socket.gethostname()}:{process_id}"


def score(task: Any, job: object) -> Any:
    """One job in, its outcome out, for producers that have only Celery."""
    suspect = (task.request.delivery_info or {}).get("redelivered")
    return msgspec.json.decode((score_in_quarantine if suspect else score_chunk)(single_chunk(job)).lines)


def score_stored_chunk(task: Any, version: int, batch_id: str, index: int) -> None:
    """Score a chunk of a batch. Whatever goes wrong, its lease runs out and it is published again."""
    try:
        if version <= FORMAT_VERSION:
            _claim_and_commit(task.app, batch_id, index)
    except (RedisUnavailableError, NewerFormatError) as error:
        log.warning("left chunk %s of batch %s for later: %s", index, batch_id, error)


def _claim_and_commit(app: App, batch_id: str, index: int) -> None:
    claim = work.claim(app.server, batch_id, index)
    if claim is None:
        return
    if claim.starts_batch:
        log.info("started batch %s", batch_id)
    if claim.attempt <= TRUSTED_ATTEMPTS:
        outcomes = score_chunk(claim.chunk)
    else:
        log.warning(
            "scoring chunk %s of batch %s in quarantine, at attempt %d", index, batch_id, claim.attempt
        )
        outcomes = score_in_quarantine(claim.chunk)
    commit = work.commit(app.server, batch_id, index, claim.chunk.head, outcomes, worker_name(os.getppid()))
    app.publish(batch_id, commit.to_publish)
    if commit.ends_batch:
        log.info("finished batch %s", batch_id)
