"""Statuses and users' text, as they are put to a person."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dartcrane.store.record import Record

REASONS = {
    "workers": "no worker is alive; start one with `dartcrane worker`",
    "room": "Redis is full; delete finished batches or raise its maxmemory",
    "upload": "the upload is still open",
    "storage": "the storage is slow or does not answer; the workers keep trying",
}
# Control characters but for tab and newline, and those that turn text round.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def summary(status: "Record") -> str:
    text = f"{status.scored:,} scored, {status.rejected:,} rejected, "
    text += f"{status.mismatched:,} mismatched of {status.checked:,} checked"
    if status.state != "done" or status.ended_at is None:
        return text
    text += f" in {(status.ended_at - status.created_at).total_seconds():.1f} s"
    if status.scored > status.checked:
        text += f"; {status.scored - status.checked:,} had no answer to check"
    if status.unread_columns and not status.checked:
        names = one_line(", ".join(status.unread_columns))
        text += f"; not read: {names} (name a column of answers with --column expected=NAME)"
    return text


def harmless(text: str) -> str:
    """Text that cannot drive a terminal."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return harmless(text.replace("\t", "\\t").replace("\n", "\\n"))
