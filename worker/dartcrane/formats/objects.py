"""Jobs as Python objects, written as the JSON Lines that workers read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
from pydantic import BaseModel

from dartcrane.chunk import MAX_ROW_BYTES, Chunk, Head, Layout
from dartcrane.formats.cutting import oversized_chunk

JobLike = Mapping[str, Any] | BaseModel
_BLOCK_BYTES = 1 << 18
_NOT_JSON = b"(an object that cannot be written as JSON)"  # gets an error outcome, like any broken row


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return vars(value)
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    return {"python_type": type(value).__name__}  # refused as a field, and ignored as an extra key


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def as_json(job: object) -> bytes:
    try:
        return _encode(job)
    except (TypeError, ValueError, RecursionError):
        return _NOT_JSON


def object_blocks(jobs: Iterable[JobLike]) -> Iterator[bytes]:
    # Each job is written as soon as it is given, since a generator may reuse its dict.
    block = bytearray()
    for line in map(as_json, jobs):
        block += line
        block += b"\n"
        if len(block) >= _BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def single_chunk(job: object, *, relaxed: bool = False) -> Chunk:
    """A chunk of one job. Bytes are taken as its JSON, and anything else is written as JSON."""
    line = (job.replace(b"\n", b" ").strip() or b"null") if isinstance(job, bytes) else as_json(job)
    if len(line) > MAX_ROW_BYTES:
        return oversized_chunk(1, line)
    return Chunk(Head(Layout("json"), 1, 1, relaxed), line + b"\n")
