"""Every rule of a dart job."""

import re
from functools import lru_cache
from typing import ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from dartcrane_schemas.base import BaseJob
from dartcrane_schemas.faults import ErrorCode, quoted, shortened
from dartcrane_schemas.limits import RELAXED_HINT, Span, is_relaxed

NUMBER = Span(0, 10)
OFFICIAL_THROWS = Span(3, 3)
RELAXED_THROWS = Span(1, 1_000)

_NUMBERS = [str(number) for number in range(NUMBER.high, NUMBER.low - 1, -1)]
_AREAS = "SDTsdt"
_SPACES = "[ \\t\\r\\n\\u00a0\\u3000]*"  # web pages and Korean keyboards give the last two
THROW = re.compile(f"(?:{NUMBER.high}|[{NUMBER.low}-9])[{_AREAS}][*#]?{_SPACES}")
_NOT_AREAS = bytes(byte for byte in range(256) if chr(byte) not in _AREAS)  # a throw has just one
# The whole throws at the start of a game, and the number and the letter that come after them.
_PARTS = re.compile(
    f"{_SPACES}((?:{THROW.pattern}){{0,{RELAXED_THROWS.high + 1}}}+)(-?[0-9]*)(.?)", re.DOTALL
)


def throws_allowed(relaxed: bool) -> Span:
    return RELAXED_THROWS if relaxed else OFFICIAL_THROWS


def game_pattern(relaxed: bool) -> str:
    throws = throws_allowed(relaxed)
    return f"{_SPACES}(?:{THROW.pattern}){{{throws.low},{throws.high}}}"


class DartJob(BaseJob):
    """A game of darts."""

    allowed: ClassVar = BaseJob.allowed | {"dart_result": ['a game is a string, such as "1S2D*3T"']}

    kind: Literal["dart"] = "dart"
    dart_result: str = Field(
        description=f"The throws: {OFFICIAL_THROWS}, or {RELAXED_THROWS} if relaxed.",
        examples=["1S2D*3T"],
        json_schema_extra={"pattern": f"^{game_pattern(relaxed=True)}$"},
    )

    @field_validator("dart_result")
    @classmethod
    def _is_a_game(cls, game: str, info: ValidationInfo) -> str:
        parts = _PARTS.match(game)
        assert parts  # every part may be empty
        whole_throws, number, letter = parts.groups()
        count = len(whole_throws.encode().translate(None, _NOT_AREAS))
        found = _fault(count, number[:50], letter, is_relaxed(info))
        if found:
            raise PydanticCustomError(*found)
        return game


@lru_cache(maxsize=4096)  # games differ, but their faults repeat
def _fault(count: int, number: str, letter: str, relaxed: bool) -> tuple[ErrorCode, str] | None:
    """What is wrong with a game of `count` whole throws, which a number and a letter follow."""
    if (number or letter) and count <= RELAXED_THROWS.high:
        return _bad_throw(count + 1, number, letter)
    throws = throws_allowed(relaxed)
    if count in throws:
        return None
    if count > RELAXED_THROWS.high:
        has = f"over {RELAXED_THROWS.high:,} throws"
    else:
        has = "1 throw" if count == 1 else f"{count} throws"
    hint = RELAXED_HINT if count in RELAXED_THROWS else ""
    return "wrong_size", f"the game has {has}; a game has {throws}{hint}"


def _bad_throw(throw: int, number: str, letter: str) -> tuple[ErrorCode, str]:
    has_number = number not in ("", "-")
    if has_number and number not in _NUMBERS:
        return "out_of_range", f"throw {throw} is {shortened(number)}; a throw is {NUMBER}"
    if has_number:
        found = quoted(letter) if letter else "nothing"
        return "malformed", f"throw {throw} has {found} after its number; it needs S, D or T"
    if throw > 1 and letter in ("*", "#"):
        rule = "a throw has one option at most, right after its letter"
        return "malformed", f'throw {throw - 1} has a stray "{letter}"; {rule}'
    return "malformed", f"throw {throw} starts with {quoted(number or letter)}; a throw starts with {NUMBER}"
