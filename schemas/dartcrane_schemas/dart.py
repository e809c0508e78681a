"""Every rule of a dart job."""

import re
from typing import ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from dartcrane_schemas.base import BaseJob
from dartcrane_schemas.faults import fault, quoted, shortened
from dartcrane_schemas.limits import RELAXED_HINT, Span, is_relaxed

NUMBER = Span(0, 10)
OFFICIAL_THROWS = Span(3, 3)
RELAXED_THROWS = Span(1, 1_000)

_NUMBERS = [str(number) for number in range(NUMBER.high, NUMBER.low - 1, -1)]
_SPACES = "[ \\t\\r\\n\\u00a0\\u3000]*"  # web pages and Korean keyboards give the last two
THROW = re.compile(f"(?:{'|'.join(_NUMBERS)})[SDTsdt][*#]?{_SPACES}")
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
        count = len(THROW.findall(whole_throws))
        if (number or letter) and count <= RELAXED_THROWS.high:
            raise _bad_throw(count + 1, number, letter)
        throws = throws_allowed(is_relaxed(info))
        if count not in throws:
            raise _wrong_size(count, throws)
        return game


def _bad_throw(throw: int, number: str, letter: str) -> PydanticCustomError:
    has_number = number not in ("", "-")
    if has_number and number not in _NUMBERS:
        message = f"throw {throw} is {shortened(number)}; a throw is {NUMBER}"
        return fault("out_of_range", "dart_result", message)
    if has_number:
        found = quoted(letter) if letter else "nothing"
        message = f"throw {throw} has {found} after its number; it needs S, D or T"
    elif throw > 1 and letter in ("*", "#"):
        message = f'throw {throw - 1} has a stray "{letter}"; a throw has one option at most, right after its letter'
    else:
        message = f"throw {throw} starts with {quoted(number or letter)}; a throw starts with {NUMBER}"
    return fault("malformed", "dart_result", message)


def _wrong_size(count: int, throws: Span) -> PydanticCustomError:
    if count > RELAXED_THROWS.high:
        has = f"over {RELAXED_THROWS.high:,} throws"
    else:
        has = "1 throw" if count == 1 else f"{count} throws"
    hint = RELAXED_HINT if count in RELAXED_THROWS else ""
    return fault("wrong_size", "dart_result", f"the game has {has}; a game has {throws}{hint}")
