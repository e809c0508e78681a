"""Which format a `Content-Type` or an `Accept` header stands for."""

import re
from collections.abc import Mapping

from starlette.exceptions import HTTPException

from dartcrane.formats.names import InputFormat, OutputFormat

WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
OUTPUT_TYPES: dict[str, OutputFormat] = {
    "application/x-ndjson": "jsonl",
    "application/jsonl": "jsonl",
    "application/json": "json",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    WORKBOOK: "xlsx",
}
INPUT_TYPES: dict[str, InputFormat] = {**OUTPUT_TYPES, "text/markdown": "md", "text/plain": "txt"}
JOB_TYPES: dict[str, InputFormat] = {"application/json": "json"}

_CHARSET = re.compile(r';\s*charset="?([\w.:-]+)', re.ASCII | re.IGNORECASE)
_QUALITY = re.compile(r";\s*q=(\d(?:\.\d*)?)")


def sent(content_type: str, known: Mapping[str, InputFormat]) -> tuple[InputFormat, str | None]:
    """The body's format, and its encoding if that is named."""
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type not in known:
        given = repr(media_type[:100]) if media_type else "missing"
        example = "text/csv" if "text/csv" in known else "application/json"
        raise HTTPException(
            415,
            f"Content-Type is {given}; send {' or '.join(known)}. "
            f"With curl: -H 'Content-Type: {example}' --data-binary @FILE",
        )
    charset = _CHARSET.search(content_type)
    return known[media_type], charset[1] if charset else None


def wanted(accept: str) -> str:
    """The media type that the caller likes best. Among equals, one that it names beats a wildcard."""
    qualities = {
        part.partition(";")[0].strip(): float(found[1]) if (found := _QUALITY.search(part)) else 1
        for part in (accept.lower() or "*/*").split(",")
    }

    def liking(media_type: str) -> tuple[float, int]:
        ranges = media_type, media_type.partition("/")[0] + "/*", "*/*"
        return next(((qualities[name], -n) for n, name in enumerate(ranges) if name in qualities), (0, 0))

    best = max(OUTPUT_TYPES, key=liking)
    if not liking(best)[0]:
        raise HTTPException(406, f"Accept allows none of {', '.join(OUTPUT_TYPES)}")
    return best
