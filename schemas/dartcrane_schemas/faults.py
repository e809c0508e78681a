"""How a model says what is wrong with a job."""

import json
from typing import Literal

from pydantic_core import PydanticCustomError

ErrorCode = Literal[
    "invalid_json",
    "invalid_text",
    "missing_field",
    "conflict",
    "wrong_type",
    "malformed",
    "out_of_range",
    "wrong_size",
    "too_large",
    "crashed",
    "unreadable_file",
]

_to_json = json.JSONEncoder(ensure_ascii=False).encode


def fault(code: ErrorCode, field: str | None, message: str) -> PydanticCustomError:
    """An error for the validator of a whole job to raise. Its `type` is the outcome's code.

    A field's validator need not name the field, and raises `PydanticCustomError(code, message)`.
    """
    return PydanticCustomError(code, "{message}", {"field": field, "message": message})


def quoted(value: object) -> str:
    """A producer's value as it may stand in a message."""
    if isinstance(value, str):
        return shortened(_to_json(value[:50]))
    if type(value) is int:
        return shortened(str(value))
    if value is None or isinstance(value, bool | float):
        return _to_json(value)
    if not isinstance(value, list | tuple):
        return "an object"
    if value and all(type(item) is int for item in value[:20]):
        return shortened(_to_json(value[:20]))
    return "a list"


def shortened(text: str) -> str:
    text = text if len(text) <= 40 else f"{text[:37]}..."
    return text if text.isprintable() else ascii(text)[1:-1]
