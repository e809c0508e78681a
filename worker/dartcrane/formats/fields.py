"""The fields of a job, and the names under which a column or a key stands for one, in any format."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from dartcrane.errors import InputError
from dartcrane_schemas.base import GAME_FIELDS as GAME_FIELDS
from dartcrane_schemas.base import fields_in_words, plain_name

Sort = Literal["id", "text", "number", "list", "lists"]
LIST_SORTS = ("list", "lists")

# The expected answer under a name other than `expected`. People also keep other things under such
# names, so a value that is no whole number is passed over.
ANSWER = "answer"
OUTCOME_PREFIX = "outcome_"

_SORT_OF_TYPE: dict[object, Sort] = {str: "text", int: "number", list[int]: "list", list[list[int]]: "lists"}
SORTS: dict[str, Sort] = {
    "id": "id",
    "kind": "text",
    **{field: _SORT_OF_TYPE[type_] for types in GAME_FIELDS.values() for field, type_ in types.items()},
    "expected": "number",
    ANSWER: "number",
}
FIELDS_OF_GAMES = [field for fields in GAME_FIELDS.values() for field in fields]
FIELDS = [field for field in SORTS if field != ANSWER]

_OTHER_NAMES = {
    "id": ["custom_id", "student_id", "학번", "번호"],
    "expected": [
        *["answer", "result", "return", "expected_answer", "expected_result", "expected_output"],
        *["정답", "답", "결과", "기댓값"],
    ],
}
_OWN = {plain_name(field): field for field in FIELDS}
_OTHER = {plain_name(name): field for field, names in _OTHER_NAMES.items() for name in names}

JOB_COLUMNS = fields_in_words(GAME_FIELDS)
# The field that a lone game of text is taken for, as in a file with no header.
BARE_FIELD = next(field for own in GAME_FIELDS.values() for field in own if list(own.values()) == [str])


def named_columns(columns: Mapping[str, str]) -> dict[str, str]:
    """The user's `columns` option, checked, with each field spelt our way."""
    named = {}
    for field, name in columns.items():
        if plain_name(field) not in _OWN:
            raise InputError(f"{field!r} is not a field; the fields are {', '.join(FIELDS)}", option="column")
        named[_OWN[plain_name(field)]] = name
    return named


def candidates(names: Sequence[str], named: Mapping[str, str]) -> dict[str, list[list[int]]]:
    """For each field, the places of the names that may stand for it: the best ones, then the next best."""
    found = {field: _places_of(name, names) for field, name in named.items() if name}
    taken = {place for places in found.values() for place in places}
    ranked = {field: [places] for field, places in found.items() if places}
    plain_names = [plain_name(name) for name in names]
    for known in (_OWN, _OTHER):
        found = {}
        for place, name in enumerate(plain_names):
            if name in known and known[name] not in named and place not in taken:
                found.setdefault(known[name], []).append(place)
        for field, places in found.items():
            ranked.setdefault(field, []).append(places)
    return ranked


def names_a_game(names: Sequence[str], named: Mapping[str, str]) -> bool:
    """Whether the names hold all the fields of some game, as a header's do."""
    found = candidates(names, named).keys()
    return any(fields.keys() <= found for fields in GAME_FIELDS.values())


def settle(names: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
    """Each field's place among a header's names. `named` is `Head.columns`, and has the last word."""
    ranked = candidates(names, named)
    for field, name in named.items():
        if name and field not in ranked:
            raise InputError(
                f"no column is called {name!r}, which was named for {field}; there are {listed(names)}",
                option="column",
            )
    places = {}
    for field, (best, *_) in ranked.items():
        if len(best) > 1:
            first, second = (names[place].strip() for place in best[:2])
            raise InputError(f"the columns {first!r} and {second!r} both stand for {field}", option="column")
        places[read_as(field, names[best[0]])] = best[0]
    return places


def read_as(field: str, name: str) -> str:
    """The field as `Rows` holds it, when it comes under this name."""
    return ANSWER if field == "expected" and plain_name(name) != "expected" else field


def unread(names: Sequence[str], read: Collection[int]) -> list[str]:
    """The first ten names that stand for no field, given the places of those that do."""
    others = [name.strip()[:100] for place, name in enumerate(names) if place not in read]
    return [name for name in others if name and not name.startswith(OUTCOME_PREFIX)][:10]


def needed_names(named: Mapping[str, str]) -> str:
    """The columns or keys that a job needs, in words, under the names that the user gave them."""
    games = [[named.get(field) or field for field in game] for game in GAME_FIELDS.values()]
    return ", or ".join(" and ".join(names) for names in games)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:20])
    if len(names) > 20:
        return f"{shown} and more"
    return shown or "none"


def _places_of(wanted: str, names: Sequence[str]) -> list[int]:
    exact = [place for place, name in enumerate(names) if name.strip() == wanted.strip()]
    plain = plain_name(wanted)
    return exact or [place for place, name in enumerate(names) if plain and plain_name(name) == plain]
