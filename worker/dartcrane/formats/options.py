"""The choices that a user has about how jobs are read."""

from collections.abc import Mapping
from typing import TypedDict

from dartcrane.formats.names import InputFormat


class ReadOptions(TypedDict, total=False):
    format: InputFormat | None  # by default, from the file's extension
    encoding: str | None
    sheet: str | None
    relaxed: bool
    columns: Mapping[str, str] | None  # by field, the column or key that holds it; "" for none
    keep: bool
    max_bytes: int | None  # refuse input that unpacks to more


def checked(options: ReadOptions) -> ReadOptions:
    """The same options, with each field of `columns` spelt our way."""
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}")
    if not (columns := options.get("columns")):
        return options
    from dartcrane.formats.fields import named_columns  # loads the models

    return {**options, "columns": named_columns(columns)}
