"""What a chunk's jobs came to, held by column. Scoring builds it, and `formats.output` writes it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from dartcrane_schemas import ErrorCode

if TYPE_CHECKING:
    import pyarrow as pa  # slow to load, so only code that is given Arrow data imports it

# A value or None for each job: Python's, or an Arrow array of integers or strings. None if no job has one.
Values: TypeAlias = "list[Any] | pa.Array | None"
# Each row's own fields: a table, or for JSON a list that holds each object's text as `bytes`,
# the text of a row that is no object as `str`, and None where nothing could be kept.
Kept: TypeAlias = "list[bytes | str | None] | pa.Table | None"

INT64 = range(-(1 << 63), 1 << 63)


class Problem(Struct, gc=False):
    """Why a job was rejected."""

    code: ErrorCode
    field: str | None
    message: str


class Answers(NamedTuple):
    """The expected answers of the jobs that were scored."""

    given: NDArray[np.bool_]
    numbers: NDArray[np.int64]
    oversized: dict[int, int]  # by place, those past 64 bits, which `numbers` does not hold


@dataclass(frozen=True)
class Outcomes:
    """A place in each column for each job, in input order.

    At the place of an error, `kinds`, `results` and `expected` may hold anything.
    """

    rows: NDArray[np.int64]
    ids: Values  # strings and integers of any size
    kind_names: tuple[str, ...]
    kinds: NDArray[np.uint8]  # places in `kind_names`
    results: NDArray[np.int64]
    expected: Values = None  # integers of any size
    errors: dict[int, Problem] = field(default_factory=dict)  # by place
    file: str | None = None
    kept: Kept = None
    unread: Sequence[str] = ()  # the input's columns that stand for no field

    @classmethod
    def rejection(
        cls, row: int, job_id: str | int | None, problem: Problem, file: str | None = None, kept: Kept = None
    ) -> "Outcomes":
        """The outcome of one job that has no result."""
        rows, kinds, results = np.array([row], np.int64), np.zeros(1, np.uint8), np.zeros(1, np.int64)
        return cls(rows, [job_id], (), kinds, results, None, {0: problem}, file, kept)

    @classmethod
    def joined(cls, parts: Iterable["Outcomes"]) -> "Outcomes":
        """The outcomes of one file's parts, one after another."""
        parts = list(parts)
        if not parts:
            return cls(np.zeros(0, np.int64), None, (), np.zeros(0, np.uint8), np.zeros(0, np.int64))
        if len(parts) == 1:
            return parts[0]
        counts = [len(part) for part in parts]
        kind_names = tuple(dict.fromkeys(name for part in parts for name in part.kind_names))
        return cls(
            rows=np.concatenate([part.rows for part in parts]),
            ids=_joined_values([part.ids for part in parts], counts),
            kind_names=kind_names,
            kinds=np.concatenate([part._kinds_among(kind_names) for part in parts]),
            results=np.concatenate([part.results for part in parts]),
            expected=_joined_values([part.expected for part in parts], counts),
            errors=_joined_errors(parts),
            file=parts[0].file,
            kept=_joined_kept([part.kept for part in parts], counts),
            unread=list(dict.fromkeys(name for part in parts for name in part.unread)),
        )

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def scored(self) -> NDArray[np.bool_]:
        scored = np.ones(len(self), np.bool_)
        if self.errors:
            scored[list(self.errors)] = False
        return scored

    @cached_property
    def answers(self) -> Answers:
        if self.expected is None:
            return Answers(np.zeros(len(self), np.bool_), np.zeros(len(self), np.int64), {})
        if isinstance(self.expected, list):
            return _listed_answers(self.expected, self.scored)
        if self.expected.type != "int64":
            return _listed_answers(self.expected.to_pylist(), self.scored)
        given = self.expected.is_valid().to_numpy(zero_copy_only=False)
        return Answers(given & self.scored, self.expected.fill_null(0).to_numpy(), {})

    @cached_property
    def matches(self) -> NDArray[np.bool_]:
        """True where an answer was given, and is the result."""
        matches: NDArray[np.bool_] = self.answers.given & (self.answers.numbers == self.results)
        if self.answers.oversized:
            matches[list(self.answers.oversized)] = False
        return matches

    @cached_property
    def tally(self) -> dict[str, int]:
        """The counts of `BatchStatus`, with `error:CODE` and `unread:NAME`."""
        checked = int(np.count_nonzero(self.answers.given))
        codes = Counter([problem.code for problem in self.errors.values()])
        return {
            "scored": len(self) - len(self.errors),
            "rejected": len(self.errors),
            "checked": checked,
            "mismatched": checked - int(np.count_nonzero(self.matches)),
            **{f"error:{code}": count for code, count in codes.items()},
            **{f"unread:{name}": 1 for name in self.unread[:10]},
        }

    def _kinds_among(self, names: tuple[str, ...]) -> NDArray[np.uint8]:
        if names == self.kind_names:
            return self.kinds
        places = np.zeros(256, np.uint8)
        places[: len(self.kind_names)] = [names.index(name) for name in self.kind_names]
        return places[self.kinds]


def _listed_answers(expected: list[Any], scored: NDArray[np.bool_]) -> Answers:
    count = len(expected)
    with suppress(TypeError, ValueError, OverflowError):  # unless every job has a plain answer
        return Answers(scored, np.fromiter(expected, np.int64, count), {})
    if expected.count(None) == count:
        return Answers(np.zeros(count, np.bool_), np.zeros(count, np.int64), {})
    values = np.fromiter(expected, object, count)
    values[~scored] = None
    given = np.not_equal(values, np.array(None))
    values[~given] = 0
    try:
        return Answers(given, values.astype(np.int64), {})
    except OverflowError:
        oversized = {place: value for place, value in enumerate(values) if value not in INT64}
        values[list(oversized)] = 0
        return Answers(given, values.astype(np.int64), oversized)


def _joined_errors(parts: list[Outcomes]) -> dict[int, Problem]:
    errors: dict[int, Problem] = {}
    start = 0
    for part in parts:
        errors.update({start + place: problem for place, problem in part.errors.items()})
        start += len(part)
    return errors


def _joined_values(columns: list[Values], counts: list[int]) -> Values:
    if all(column is None for column in columns):
        return None
    arrow_types = {getattr(column, "type", None) for column in columns}
    if len(arrow_types) == 1 and None not in arrow_types:
        import pyarrow as pa

        return pa.concat_arrays(columns)
    values: list[Any] = []
    for column, count in zip(columns, counts, strict=True):
        if column is None:
            values += [None] * count
        elif isinstance(column, list):
            values += column
        else:
            values += column.to_pylist()
    return values


def _joined_kept(parts: list[Kept], counts: list[int]) -> Kept:
    tables: list[Any] = [part for part in parts if part is not None and not isinstance(part, list)]
    if not tables:
        return _joined_values(parts, counts)
    import pyarrow as pa

    # By place and not by name, since a sheet may use one name twice.
    widest = max(tables, key=lambda table: table.num_columns)
    columns = []
    for place, column in enumerate(widest.schema):
        pieces = []
        for part, count in zip(parts, counts, strict=True):
            if isinstance(part, pa.Table) and place < part.num_columns:
                pieces += part.column(place).chunks
            else:
                pieces.append(pa.nulls(count, column.type))
        columns.append(pa.chunked_array(pieces, column.type))
    return pa.table(columns, names=widest.column_names)
