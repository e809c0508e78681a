"""Text in the encodings that spreadsheets and editors save."""

import gzip

import pytest

from dartcrane.formats.source import splits_by_lines
from dartcrane.formats.text import BLOCK_BYTES
from tests.formats.saving import delimited

GAME = "1S2D*3T"
HEADER = ["id", "dartResult"]
LINE = '{"id": "김하늘", "dartResult": "1S2D*3T"}\n'


@pytest.mark.parametrize(
    ("job_id", "encoding"),
    [
        *((name, "cp1252") for name in ("José", "Conceição", "Ängel", "O\u2019Brien")),
        ("张三", "gbk"),
        ("たなか", "shift_jis"),
        ("Иван", "cp1251"),
        ("똠방", "cp949"),
    ],
)
def test_the_encoding_that_is_named_has_the_last_word(outcomes, job_id, encoding):
    content = delimited([HEADER, [job_id, GAME], ["plain", GAME]]).encode(encoding)
    assert outcomes("jobs.csv", content, encoding="utf-8") == [(2, None, "invalid_text"), (3, "plain", 37)]
    assert outcomes("jobs.csv", content, encoding=encoding) == [(2, job_id, 37), (3, "plain", 37)]


def test_one_rare_syllable_does_not_hide_korean(outcomes):
    names = ["김하늘", "이바다", "김똠"]
    found = outcomes("jobs.csv", delimited([HEADER, *([name, GAME] for name in names)]).encode("cp949"))
    assert [job_id for _, job_id, _ in found] == names


@pytest.mark.parametrize("plain_rows", [0, 500])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [("José", "cp1252"), ("Größe", "cp1252"), ("이름", "cp949"), ("강", "cp949"), ("é", "utf-8")],
)
def test_one_name_among_many_rows_tells_the_encoding(outcomes, name, encoding, plain_rows):
    rows = [HEADER, *[["a", GAME]] * plain_rows, [name, GAME]]
    assert outcomes("jobs.csv", delimited(rows).encode(encoding))[-1][1:] == (name, 37)


def test_one_word_on_every_row_tells_the_encoding(outcomes):
    content = delimited([HEADER, *[["정답", GAME]] * 100]).encode("cp949")
    assert {job_id for _, job_id, _ in outcomes("jobs.csv", content)} == {"정답"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp949"])
def test_a_character_across_the_edge_of_a_block_is_whole(outcomes, encoding):
    top = f"id,dartResult,note\n김하늘,{GAME},".encode(encoding).ljust(BLOCK_BYTES - 2, b"0")
    content = top + f"\n이바다,{GAME},\n".encode(encoding)
    assert outcomes("jobs.csv", content) == [(2, "김하늘", 37), (3, "이바다", 37)]


def test_json_lines_take_their_encoding_from_the_first_mib(outcomes):
    content = ('{"dartResult": "1S2D*3T"}'.ljust(BLOCK_BYTES) + "\n" + LINE).encode("cp949")
    assert outcomes("jobs.jsonl", content) == [(1, None, 37), (2, None, "invalid_text")]


@pytest.mark.parametrize(
    ("opening", "options", "splits"),
    [
        (LINE.encode(), {}, True),
        (LINE.replace("\n", "\r\n").encode(), {"encoding": "UTF8"}, True),
        ((LINE * 30_000).encode()[:BLOCK_BYTES], {}, True),
        (b'{"dartResult": "1S2D3T"}\n', {"encoding": "cp949"}, False),
        (LINE.encode("cp949"), {}, False),
        (LINE.encode("utf-16"), {}, False),
        (LINE.encode("utf-8-sig"), {}, False),
        (gzip.compress(LINE.encode()), {}, False),
        ((LINE * 3).replace("\n", "\r").encode(), {}, False),
        (f"[{LINE}]".encode(), {}, False),
        (LINE.encode(), {"columns": {"id": "name"}}, False),
        (b"", {}, False),
    ],
    ids=range(12),
)
def test_only_plain_utf8_lines_are_split_by_their_bytes(opening, options, splits):
    assert splits_by_lines(opening, options) == splits
