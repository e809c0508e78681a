"""Chunks of tables as format 1 queued them: with no names, and an answer that is always `expected`."""

import msgspec
import pytest

from dartcrane.chunk import Chunk, Head, Output
from dartcrane.formats.output import to_block
from dartcrane.scoring import score_chunk
from tests.stack import parsed

COLUMNS = {"columns": {"id": 0, "dart_result": 1, "expected": 2}, "width": 3}
OF_A_TABLE = [(2, "a|b", 37), (4, "c", "wrong_type")]
QUEUED = [
    (
        {"syntax": "csv", "delimiter": ";", **COLUMNS},
        b'"a|b";1S2D*3T;37\r\n\r\nc;1S2D3T;pass\r\n',
        OF_A_TABLE,
    ),
    (
        {"syntax": "markdown", "delimiter": "|", **COLUMNS},
        b" a\\|b | 1S2D\\*3T | 37\n\nc|1S2D3T|pass\n",
        OF_A_TABLE,
    ),
    ({"syntax": "cells", **COLUMNS}, b'["a|b","1S2D*3T","37","note"]\n\n["c","1S2D3T","pass"]\n', OF_A_TABLE),
    (
        {"syntax": "games", "columns": {"dart_result": 0}, "width": 1},
        b'"1S2D*3T"\r\n\nhello\n',
        [(2, None, 37), (4, None, "malformed")],
    ),
]


@pytest.mark.parametrize(
    ("layout", "data", "wanted"), QUEUED, ids=[layout["syntax"] for layout, *_ in QUEUED]
)
def test_a_queued_chunk_gives_the_same_outcomes(layout, data, wanted):
    head = msgspec.convert({"layout": layout, "first_row": 2, "lines": 3}, Head)
    found = parsed(to_block(score_chunk(Chunk(head, data)), Output()).data)
    assert [(one["row"], one.get("id"), one.get("result") or one["error"]["code"]) for one in found] == wanted
