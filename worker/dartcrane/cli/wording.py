"""Statuses and users' text, as they are put to a person."""

import re

from dartcrane.client.batch import NO_WORKERS
from dartcrane_schemas import BatchStatus

REASONS = {
    "workers": NO_WORKERS,
    "room": "Redis is full; delete finished batches or raise its maxmemory",
    "upload": "the upload is still open",
}
# Control characters but for tab and newline, and those that turn text round.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def summary(status: BatchStatus) -> str:
    counts = f"{status.scored:,} scored, {status.rejected:,} rejected, {status.mismatched:,} mismatched"
    counts += f" of {status.checked:,} checked"  # so that a column of answers that was not recognised shows
    if status.state != "done" or status.ended_at is None:
        return counts
    return f"{counts} in {(status.ended_at - status.created_at).total_seconds():.1f} s"


def harmless(text: str) -> str:
    """Text that cannot drive a terminal."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
