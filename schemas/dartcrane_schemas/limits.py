"""How a game states its limits. Models, screens and messages all read the same ones."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import ValidationInfo

RELAXED_HINT = " (--relaxed allows this size)"


@dataclass(frozen=True)
class Span:
    """The whole numbers from `low` to `high`, both included."""

    low: int
    high: int

    def __contains__(self, number: int) -> bool:
        return self.low <= number <= self.high

    def __str__(self) -> str:
        return self._in_words

    @cached_property
    def _in_words(self) -> str:
        return f"exactly {self.low}" if self.low == self.high else f"{self.low:,} to {self.high:,}"


def is_relaxed(info: ValidationInfo) -> bool:
    """Whether the job is being validated with `context={"relaxed": True}`."""
    context = info.context
    return bool(context and context.get("relaxed"))
