"""The rules that the jobs of every game share."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from itertools import combinations
from types import GenericAlias
from typing import Annotated, Any, ClassVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from dartcrane_schemas.faults import fault, quoted

MODELS: dict[str, type["BaseJob"]] = {}  # by kind; a game's model enters itself when it is defined
GAME_FIELDS: dict[str, dict[str, Any]] = {}  # by kind, the game's own fields and their types

_NOT_A_LETTER = re.compile(r"[\W_]+")
_NUMBER_TEXT = re.compile(r"^\s*([+-]?[0-9]{1,100})(?:\.0)?\s*$")
_EXACT_FLOATS = 2**53


def plain_name(name: str) -> str:
    """Letter case, spaces and punctuation do not count in the name of a field."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFC", name[:100])).lower()


def _from_float(value: object) -> object:
    """pandas writes 37.0 for 37 in a column that has a gap, and NaN for the gap."""
    if type(value) is not float:
        return value
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() and abs(value) <= _EXACT_FLOATS else value


def _from_float_or_text(value: object) -> object:
    if isinstance(value, str) and (found := _NUMBER_TEXT.match(value)):
        return int(found[1])
    return _from_float(value)


JobId = str | int | None
Id = Annotated[JobId, BeforeValidator(_from_float)]
Answer = Annotated[
    int | None,
    BeforeValidator(_from_float_or_text),
    WithJsonSchema({"type": ["integer", "string", "null"], "pattern": _NUMBER_TEXT.pattern}),
]


def _with_other_spellings(schema: dict[str, Any]) -> None:
    """Let a JSON Schema take what the model does: null for a missing field, and names in any spelling."""
    schema["allOf"] = []
    for field in schema.pop("required"):
        letters = r"[\W_]*".join(f"[{letter}{letter.upper()}]" for letter in plain_name(field))
        some_key_matches = {"not": {"propertyNames": {"not": {"pattern": letters}}}}
        schema["allOf"].append({"description": f"{field} is required, in any spelling.", **some_key_matches})
        schema["properties"][field]["type"] = [schema["properties"][field]["type"], "null"]
    schema["properties"]["kind"] = {"enum": [schema["properties"]["kind"]["const"], None]}


class BaseJob(BaseModel):
    model_config = ConfigDict(
        strict=True, frozen=True, defer_build=True, json_schema_extra=_with_other_spellings
    )

    # For a value of the wrong type: what the field allows, then what its items do, and so on.
    allowed: ClassVar[dict[str, list[str]]] = {
        "id": ["an id is a string or an integer"],
        "expected": ["an answer is a plain whole number, such as 37"],
    }

    id: Id = Field(None, description="Comes back in the outcome as given.")
    expected: Answer = Field(None, description="An answer to check the result against.")
    kind: str

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        kind = cls.model_fields["kind"].default
        if kind not in MODELS:
            own = [name for name in cls.model_fields if name not in BaseJob.model_fields]
            GAME_FIELDS[kind] = {name: _bare_type(cls.model_fields[name].annotation) for name in own}
            MODELS[kind] = cls

    @model_validator(mode="before")
    @classmethod
    def _one_game(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        only_game = _tidy_keys().get(frozenset(given))
        if only_game and given.get("kind", only_game) == only_game and None not in given.values():
            return given
        job = _by_field(given)
        games, kind = _games_of(tuple(job)), job.get("kind")
        if len(games) != 1 or kind not in (None, games[0]):
            _check_kind(games, kind)
        return job


def model_for(fields: tuple[str, ...], kind: object) -> type[BaseJob]:
    """The model that judges a job with these fields. Where it is of no one game, any model will say so."""
    if games := _games_of(fields):
        return MODELS[games[0]]
    if isinstance(kind, str) and kind in MODELS:
        return MODELS[kind]
    return next(iter(MODELS.values()))


def fields_in_words(kinds: Collection[str], between: str = " and ") -> str:
    return ", or ".join(between.join(GAME_FIELDS[kind]) for kind in kinds)


def _bare_type(annotation: Any) -> Any:
    """The type without its constraints, such as `list[int]`."""
    if get_origin(annotation) is Annotated:
        return _bare_type(get_args(annotation)[0])
    if get_origin(annotation) is list:
        return GenericAlias(list, _bare_type(get_args(annotation)[0]))
    return annotation


@cache
def _fields_by_name() -> dict[str, str]:
    fields = [field for model in MODELS.values() for field in model.model_fields]
    return {name: field for field in fields for name in (field, plain_name(field))}


def _by_field(given: Mapping[Any, Any]) -> dict[str, Any]:
    """The job under our own names, without other keys, nulls and NaNs."""
    known = _fields_by_name()
    job: dict[str, Any] = {}
    for key, value in given.items():
        field = known.get(key) or known.get(plain_name(str(key)))
        if field is None or value is None or (type(value) is float and math.isnan(value)):
            continue
        if field in job and job[field] != value:
            raise fault("conflict", field, f"two keys stand for {field}, and they differ; give one of them")
        job[field] = value
    return job


@lru_cache(maxsize=1024)
def _games_of(fields: tuple[str, ...]) -> list[str]:
    return [kind for kind, own in GAME_FIELDS.items() if not own.keys().isdisjoint(fields)]


@cache
def _tidy_keys() -> dict[frozenset[str], str]:
    """By each set of keys that needs no tidying, the kind of job that has it."""
    shared = list(BaseJob.model_fields)
    extras = [some for count in range(len(shared) + 1) for some in combinations(shared, count)]
    return {frozenset([*own, *extra]): kind for kind, own in GAME_FIELDS.items() for extra in extras}


def _check_kind(games: list[str], kind: object) -> None:
    if kind is not None and not (isinstance(kind, str) and kind in MODELS):
        kinds = " or ".join(map(quoted, MODELS))
        raise fault("malformed", "kind", f"kind is {quoted(kind)}; a kind is {kinds}")
    if len(games) > 1:
        both = " and also ".join(fields_in_words([game], " or ") for game in games)
        raise fault("conflict", next(iter(GAME_FIELDS[games[0]])), f"the job has {both}; give one game")
    if games:
        has, needs = fields_in_words(games, " or "), fields_in_words([str(kind)])
        raise fault("conflict", "kind", f'kind is "{kind}", but the job has {has}; a {kind} job has {needs}')
    if kind is None:
        raise fault("missing_field", None, f"the row has no job; give {fields_in_words(MODELS)}")
