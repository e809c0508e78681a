"""A chunk of raw input becomes a chunk of outcomes. Batches, single jobs and direct calls all come here."""

from collections import Counter
from collections.abc import Iterable, Iterator

from dartcrane.chunk import MAX_ROW_BYTES, Chunk, Head, Layout, Line, Outcomes, Problem
from dartcrane.scoring.cranes import score_cranes
from dartcrane.scoring.darts import score_darts
from dartcrane.scoring.json_rows import leading_id, read_json
from dartcrane.scoring.lines import Scored, merged
from dartcrane.scoring.rows import Rows, rejected
from dartcrane.scoring.table_rows import read_table
from dartcrane_schemas.limits import OFFICIAL, RELAXED, Sizes

_OVERSIZED = Problem("too_large", None, f"the row is over {MAX_ROW_BYTES >> 20} MiB, the limit for a row")


def score_chunk(chunk: Chunk) -> Outcomes:
    sizes = RELAXED if chunk.head.relaxed else OFFICIAL
    return joined(_score_rows(rows, rejections, sizes) for rows, rejections in read_rows(chunk))


def read_rows(chunk: Chunk) -> Iterator[tuple[Rows, list[Line]]]:
    """The chunk in parts: each the rows that could be read, and the outcomes of those that could not."""
    match chunk.head.layout.syntax:
        case "json":
            yield from read_json(chunk)
        case "oversized":
            no_rows = Rows([], [], [], [], [], [], [])
            yield no_rows, [rejected(chunk.head.first_row, leading_id(chunk.data), _OVERSIZED)]
        case _:
            yield read_table(chunk)


def _score_rows(rows: Rows, rejections: list[Line], sizes: Sizes) -> Outcomes:
    if all(rows.dart_result):
        games = [(score_darts, rows)]
    elif rows.dart_result.count(None) == len(rows.row):
        games = [(score_cranes, rows)]
    else:
        games = [
            (score_darts, rows.where([game is not None for game in rows.dart_result])),
            (score_cranes, rows.where([game is None for game in rows.dart_result])),
        ]
    scored: list[Scored] = []
    for score, jobs in games:
        if jobs.row:
            passed, refused = score(jobs, sizes)
            scored.append(passed)
            rejections += refused
    return merged(scored, rejections)


def joined(parts: Iterable[Outcomes]) -> Outcomes:
    lines, tally = [], Counter[str]()
    for part in parts:
        lines.append(part.lines)
        tally.update(part.tally)
    return Outcomes(b"".join(lines), dict(tally))


def warm_up() -> None:
    """Compile the kernels, or load them from Numba's cache, and build the schemas."""
    for relaxed in (False, True):
        score_chunk(sample_chunk(relaxed=relaxed))


def sample_chunk(*, relaxed: bool) -> Chunk:
    jobs = b'{"dart_result":"1S2D3T"}\n{"board":[[1]],"moves":[1]}\n'
    return Chunk(Head(Layout("json"), 1, 2, relaxed), jobs)
