"""Which format a `Content-Type` or an `Accept` header stands for."""

import re
from collections.abc import Collection

from starlette.exceptions import HTTPException

from dartcrane.formats.names import InputFormat
from dartcrane.formats.output.names import OutputFormat

JSON = "application/json"
FORM = "multipart/form-data"
PARQUET = "application/vnd.apache.parquet"
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
OUTPUT_TYPES: dict[str, OutputFormat] = {
    "application/x-ndjson": "jsonl",
    "application/jsonl": "jsonl",
    JSON: "json",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    WORKBOOK: "xlsx",
    PARQUET: "parquet",
}
INPUT_TYPES: dict[str, InputFormat] = {**OUTPUT_TYPES, "text/markdown": "md", "text/plain": "txt"}

_CHARSET = re.compile(r';\s*charset="?([\w.:-]+)', re.ASCII | re.IGNORECASE)
_QUALITY = re.compile(r";\s*q=(\d(?:\.\d*)?)")


def type_of(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def charset_of(content_type: str) -> str | None:
    found = _CHARSET.search(content_type)
    return found[1] if found else None


def require(content_type: str, known: Collection[str]) -> None:
    media_type = type_of(content_type)
    if media_type not in known:
        given = repr(media_type[:100]) if media_type else "missing"
        example = "text/csv" if "text/csv" in known else JSON
        raise HTTPException(
            415,
            f"Content-Type is {given}; send {' or '.join(known)}. "
            f"With curl: -H 'Content-Type: {example}' --data-binary @FILE",
        )


def wanted(accept: str) -> str:
    """The media type that the caller likes best. Among equals, one that it names beats a wildcard."""
    qualities = {}
    for part in (accept.lower() or "*/*").split(","):
        found = _QUALITY.search(part)
        qualities[type_of(part)] = float(found[1]) if found else 1

    def liking(media_type: str) -> tuple[float, int]:
        family = media_type.partition("/")[0]
        for name, exactness in [(media_type, 2), (f"{family}/*", 1), ("*/*", 0)]:
            if name in qualities:
                return qualities[name], exactness
        return 0, 0

    best = max(OUTPUT_TYPES, key=liking)
    quality, _ = liking(best)
    if quality == 0:
        raise HTTPException(406, f"Accept allows none of {', '.join(OUTPUT_TYPES)}")
    return best
