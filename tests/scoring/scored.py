"""Scores input in this process, by the calls that a worker makes."""

import io

from dartcrane.chunk import Output
from dartcrane.formats.output import to_block
from dartcrane.formats.source import Source
from dartcrane.scoring import score_chunk
from tests.stack import parsed


def chunks_of(jobs, chunk_bytes=1 << 20, **options):
    with Source(jobs, options) as source:
        return list(source.chunks(chunk_bytes, live=False))


def outcomes_of(chunks):
    blocks = [to_block(score_chunk(chunk), Output(keep=chunk.head.keep)) for chunk in chunks]
    return [outcome for block in blocks for outcome in parsed(block.data)]


def scored(jobs, **options):
    return outcomes_of(chunks_of(jobs, **options))


def scored_lines(lines, **options):
    return scored(io.BytesIO(b"\n".join(lines)), encoding="utf-8", **options)


def verdicts(outcomes):
    """Each outcome's result, or its error's code."""
    return [outcome["error"]["code"] if "error" in outcome else outcome["result"] for outcome in outcomes]
