"""The input formats, and which one a file's name stands for."""

from pathlib import PurePath
from typing import Literal, get_args

from dartcrane.errors import InputError

InputFormat = Literal["jsonl", "json", "csv", "tsv", "xlsx", "md", "txt", "parquet"]
INPUT_FORMATS: tuple[InputFormat, ...] = get_args(InputFormat)

_SYNONYMS = {"markdown": "md", "tab": "tsv", "ndjson": "jsonl", "pq": "parquet"}
_WORKBOOKS = ("xls", "xlsb", "xlsm", "ods")  # read as `xlsx` is, since their content tells them apart
_UNREAD = ("numbers", "cell", "hwp", "hwpx", "docx", "pdf", "zip", "feather", "arrow")


def input_format(chosen: str | None, file_name: str) -> InputFormat:
    name = chosen.lower() if chosen else extension_of(file_name)
    if name in _WORKBOOKS:
        return "xlsx"
    if name in _UNREAD:
        raise InputError(f"cannot read .{name} files; save the jobs as .xlsx, .csv or .parquet")
    if chosen and name not in INPUT_FORMATS:
        raise InputError(f"the format is {chosen!r}; a format is one of {', '.join(INPUT_FORMATS)}")
    return name if name in INPUT_FORMATS else "jsonl"


def extension_of(file_name: str) -> str:
    """In its usual spelling, without the dot, and looking past a `.gz`."""
    extension = PurePath(file_name.lower().removesuffix(".gz")).suffix[1:]
    return _SYNONYMS.get(extension, extension)
