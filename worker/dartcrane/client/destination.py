"""Settles how and where a batch's outcomes are stored."""

from pathlib import Path

from dartcrane.chunk import Output
from dartcrane.client.sources import Sources, as_text
from dartcrane.errors import OutputError
from dartcrane.formats.options import ReadOptions
from dartcrane.formats.output.names import OUTPUT_FORMATS, OutputFormat
from dartcrane.storage import places
from dartcrane.storage.roots import Roots, is_url


def stored_output(
    sources: Sources, options: ReadOptions, roots: Roots, folder: str | None, wanted: OutputFormat | None
) -> Output:
    keep, with_file = options.get("keep", False), sources.with_file
    if wanted is not None and wanted not in OUTPUT_FORMATS:
        raise OutputError(f"the output format is {wanted!r}; it is one of {', '.join(OUTPUT_FORMATS)}")
    if folder is None:
        # Whoever sends a table will most likely read one.
        as_table = sources.is_columnar if wanted is None else wanted not in ("jsonl", "json")
        return Output("arrow" if as_table else "jsonl", None, keep, with_file)
    if roots.holding(folder) is None or as_text(folder) != folder:
        raise OutputError("the folder for the outcomes is outside the roots, which DARTCRANE_STORAGE names")
    match wanted:
        case None | "jsonl":
            return Output("jsonl", folder, keep, with_file)
        case "csv" | "parquet":
            return Output(wanted, folder, keep, with_file)
    raise OutputError(f"a folder cannot be written as {wanted}; its parts are jsonl, csv or parquet")


def check_empty(folder: str, roots: Roots) -> None:
    if not places.is_empty(folder):
        raise OutputError(f"{folder!r} is not an empty folder; name a new one for the outcomes")
    if roots.holding(folder) == folder and not is_url(folder):
        # Workers make folders inside a root, but wait for a root that is missing.
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot make {folder!r}: {error.strerror}") from None
