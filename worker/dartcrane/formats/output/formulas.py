"""Keeps a spreadsheet from running the text in a CSV file, and undoes that when we read the file again."""

import pyarrow as pa
import pyarrow.compute as pc

from dartcrane.formats.output.columns import holds_any
from dartcrane.formats.output.json_text import joined

_SPACES = r"[\s\pZ\x0b\x1c-\x1f\x85]*"
_FORMULA = rf"^(?:[\t\r\n]|{_SPACES}[=+\-@\x{{ff1d}}\x{{ff0b}}\x{{ff0d}}\x{{ff20}}])"
_NEGATIVE_NUMBER = r"^-\d+(?:\.\d+)?$"


def with_apostrophes(texts: pa.Array) -> pa.Array:
    """An apostrophe makes a spreadsheet show what it would otherwise run."""
    suspects = _suspects(texts)
    if not len(suspects) or not _is_formula(suspects).true_count:
        return texts
    return pc.if_else(_is_formula(texts), joined("'", texts), texts)


def without_apostrophes(texts: pa.Array) -> pa.Array:
    """The texts as they were before they were written."""
    if not holds_any(texts, b"'"):
        return texts
    rest = pc.utf8_slice_codeunits(texts, 1)
    return pc.if_else(pc.and_(pc.starts_with(texts, "'"), _is_formula(rest)), rest, texts)


def _suspects(texts: pa.Array) -> pa.Array:
    if not holds_any(texts, b"=+-@\t\r\n\xef"):  # the last opens the full-width signs
        return texts[:0]
    return texts.filter(pc.invert(pc.utf8_is_alnum(pc.utf8_slice_codeunits(texts, 0, 1))))


def _is_formula(texts: pa.Array) -> pa.Array:
    starts_like_one = pc.match_substring_regex(texts, _FORMULA)
    return pc.and_not(starts_like_one, pc.match_substring_regex(texts, _NEGATIVE_NUMBER))
