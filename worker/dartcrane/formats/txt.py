"""A `.txt` file: a pasted table, or with no header a game a line."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from dartcrane.chunk import Chunk, Layout
from dartcrane.formats.cells import bare
from dartcrane.formats.csv.cutting import grammar_of, top_of
from dartcrane.formats.cutting import cut
from dartcrane.formats.fields import BARE_FIELD
from dartcrane.formats.headers import Grammar, find_headers, no_header, table_chunks
from dartcrane.formats.markdown import MARKDOWN, markdown_chunks

if TYPE_CHECKING:
    from dartcrane.formats.rows import Rows

_GAMES = Grammar(
    Layout("games", columns={BARE_FIELD: 0}, width=1, names=[BARE_FIELD]),
    lambda text: [[line.rstrip("\r")] for line in text.split("\n")[:-1]],
)
_LIKE_A_GAME = re.compile(r"(?:\d++[a-z][*#]*+\s*+)++", re.IGNORECASE)


def txt_chunks(blocks: Iterator[bytes], named: Mapping[str, str], chunk_bytes: int) -> Iterator[Chunk]:
    top, blocks = top_of(blocks)
    if any(b"|" in top[start:end] for start, end, _ in find_headers(top, MARKDOWN, named)):
        return markdown_chunks(blocks, named, chunk_bytes)
    if grammar := grammar_of(top, "\t,;", named):
        return table_chunks(blocks, grammar, named, chunk_bytes)
    has_a_game = any(_LIKE_A_GAME.fullmatch(bare(line) or "") for [line] in _GAMES.cells(top))
    if any(named.values()) or (top.strip() and not has_a_game):
        raise no_header(named, "no row is a header, and no line is a game alone")
    return cut(blocks, _GAMES.layout, chunk_bytes)


def read_games(chunk: Chunk) -> "Rows":
    from dartcrane.formats.table_rows import read_table  # loads Arrow

    return read_table(chunk, _GAMES)
