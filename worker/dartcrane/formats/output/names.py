"""The names of the output formats and of the outcomes' columns."""

from itertools import count
from typing import Literal, get_args

from dartcrane.errors import OutputError
from dartcrane.formats.names import extension_of

OutputFormat = Literal["jsonl", "json", "csv", "tsv", "xlsx", "parquet"]
OUTPUT_FORMATS: tuple[OutputFormat, ...] = get_args(OutputFormat)
PART_FORMATS: tuple[OutputFormat, ...] = ("jsonl", "csv", "parquet")
SHEET_ROWS = 1_048_576  # the most that Excel opens

# Beside a user's columns, ours have a prefix.
PREFIX = "outcome_"
COLUMNS = ("row", "id", "kind", "result", "expected", "match", "error_code", "error_field", "error_message")
OWN_COLUMNS = tuple(PREFIX + name for name in ("file", *COLUMNS))

_WORKBOOKS = {"xls", "xlsb", "xlsm", "ods", "numbers"}
_OTHER_KINDS = {
    *("arrow", "arrows", "avro", "feather", "h5", "hdf5", "ipc", "npy", "npz", "orc", "pickle", "pkl"),
    *("db", "duckdb", "sql", "sqlite", "sqlite3", "dta", "rds", "sav"),
    *("doc", "docx", "htm", "html", "hwp", "md", "pdf", "toml", "xml", "yaml", "yml"),
    *("7z", "br", "bz2", "lz4", "rar", "tar", "tgz", "xz", "zip", "zst"),
}


def output_format(file_name: str) -> OutputFormat:
    """JSON Lines unless the name says otherwise. A name that promises what we cannot write is refused."""
    extension = extension_of(file_name)
    if extension in _WORKBOOKS:
        raise OutputError(f"cannot write .{extension} workbooks; name an .xlsx or .csv file")
    if extension in _OTHER_KINDS:
        known = ", ".join(f".{name}" for name in OUTPUT_FORMATS)
        raise OutputError(f"cannot write .{extension} files; end the name with one of {known}")
    return extension if extension in OUTPUT_FORMATS else "jsonl"


def distinct(names: list[str]) -> list[str]:
    """The second `note` becomes `note_2`, and a third column with no name `column_3`."""
    given = set(names)
    taken: dict[str, None] = {}  # a set that keeps its order
    for place, name in enumerate(names, 1):
        if not name or name in taken:
            numbered = (f"{name or 'column'}_{number}" for number in count(2 if name else place))
            name = next(other for other in numbered if other not in given and other not in taken)
        taken[name] = None
    return list(taken)
