"""Every limit of the two puzzles. Schemas and messages read them from here."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field


@dataclass(frozen=True)
class Span:
    """The whole numbers from `low` to `high`, both included."""

    low: int
    high: int

    def __contains__(self, number: int) -> bool:
        return self.low <= number <= self.high

    def __str__(self) -> str:
        return f"exactly {self.low}" if self.low == self.high else f"{self.low:,} to {self.high:,}"

    def as_value(self) -> Any:
        return Field(ge=self.low, le=self.high)

    def as_length(self) -> Any:
        return Field(min_length=self.low, max_length=self.high)


THROW_NUMBER = Span(0, 10)
CELL = Span(0, 100)
FIRST_COLUMN = 1

SPACE_PATTERN = "[ \\t\\r\\n\\u00a0\\u3000]*"  # web pages and Korean keyboards give the last two
NUMBER_PATTERN = "|".join(map(str, range(THROW_NUMBER.high, THROW_NUMBER.low - 1, -1)))
THROW_PATTERN = f"(?:{NUMBER_PATTERN})[SDTsdt][*#]?{SPACE_PATTERN}"


@dataclass(frozen=True)
class Sizes:
    """How large a job may be: all that `relaxed` changes."""

    throws: Span
    side: Span
    moves: Span
    square: bool

    @property
    def game_pattern(self) -> str:
        return f"^{SPACE_PATTERN}(?:{THROW_PATTERN}){{{self.throws.low},{self.throws.high}}}$"


OFFICIAL = Sizes(throws=Span(3, 3), side=Span(5, 30), moves=Span(1, 1_000), square=True)
RELAXED = Sizes(throws=Span(1, 1_000), side=Span(1, 500), moves=Span(1, 100_000), square=False)
