"""Decodes lines whose keys are known, which is several times quicker than making a dict of each."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, Literal

import msgspec
from msgspec import Raw

from dartcrane.formats.fields import GAME_FIELDS, candidates
from dartcrane.formats.jsonl.keys import Scalar, missing, rows_of, stays_text, unread_keys
from dartcrane.formats.jsonl.odd_lines import KEPT_KEY, UNDECODABLE, OddLines
from dartcrane.formats.rows import Rows

MOST_KEYS = 256
_USABLE_KEY = re.compile(r'[^"\\\x00-\x1f]{0,200}')  # msgspec matches keys as they are written
_ANY_KIND: Any = Literal[tuple(GAME_FIELDS)] | None  # spares making a string for each row


class Records:
    """A line with any other key, or with a list where none belongs, fails to decode."""

    def __init__(self, keys: tuple[str, ...], named: Mapping[str, str], kind: str | None) -> None:
        """With `kind`, so does a line that gives another kind or none, which spares reading that column."""
        self._ranks = candidates(keys, named)
        if sum(map(len, self._ranks.get("kind", []))) != 1:
            kind = None
        self.keys, self.kind = keys, kind
        self._unread = unread_keys(keys, self._ranks)
        fields = {place: field for field, ranks in self._ranks.items() for rank in ranks for place in rank}
        slots = [(f"key{place}", *_slot(key, fields.get(place), kind)) for place, key in enumerate(keys)]
        rename = {f"key{place}": key for place, key in enumerate(keys)}
        record = msgspec.defstruct(
            "Record", slots, rename=rename, forbid_unknown_fields=True, kw_only=True, gc=False
        )
        self._decoder = msgspec.json.Decoder(record)
        self._empty = record(**{f"key{place}": missing(field) for place, field in fields.items()})

    def decode_all(self, text: bytes) -> list[Any] | None:
        try:
            return self._decoder.decode_lines(text)
        except UNDECODABLE:
            return None

    def decode_each(self, lines: list[bytes]) -> tuple[list[Any], list[int]]:
        """A record for each line, and the places of those that are empty because the line failed."""
        records: list[Any] = []
        failed = []
        decoded = map(self._decoder.decode, lines)
        while len(records) < len(lines):
            try:
                records.extend(decoded)  # keeps what it had when a line fails
            except UNDECODABLE:
                failed.append(len(records))
                records.append(self._empty)
        return records, failed

    def rows(self, numbers: Sequence[int], records: list[Any]) -> Rows:
        def column_at(field: str, place: int) -> list[Any]:
            if field == "kind" and self.kind:
                return [self.kind] * len(records)
            return list(map(attrgetter(f"key{place}"), records))

        rows = rows_of(numbers, self.keys, self._ranks, column_at)
        rows.unread = self._unread
        return rows


def records_for(seen: OddLines, named: Mapping[str, str], earlier: Records | None = None) -> Records:
    """Records that take lines like those seen, and those that the earlier records took."""
    kinds = set(seen.rows.columns.get("kind", [None] * len(seen.rows.numbers)))
    keys = seen.keys
    if earlier:
        kinds, keys = kinds | {earlier.kind}, earlier.keys + keys
    usable = tuple(filter(_USABLE_KEY.fullmatch, dict.fromkeys(keys)))[:MOST_KEYS]
    only_kind = next((kind for kind in GAME_FIELDS if kinds == {kind}), None)
    return _records(usable, tuple(named.items()), only_kind)


@lru_cache(maxsize=64)
def _records(keys: tuple[str, ...], named: tuple[tuple[str, str], ...], kind: str | None) -> Records:
    return Records(keys, dict(named), kind)


def _slot(key: str, field: str | None, kind: str | None) -> tuple[Any, object]:
    """A key's type and its default."""
    if field is None:
        return (Scalar if key == KEPT_KEY else Raw), None
    if field == "kind":
        return (Literal[kind], msgspec.NODEFAULT) if kind else (_ANY_KIND, None)
    return (Raw if stays_text(field) else Scalar), missing(field)
