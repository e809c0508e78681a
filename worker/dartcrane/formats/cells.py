"""Cells as people type them, turned into the values that JSON would give."""

import re

_WRAPPING = " \t\r\n\u00a0\u3000\"'`\u2018\u2019\u201c\u201d"
_BLANKS = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none"])

_JAVA_PREFIX = re.compile(r"^new\s+int\s*(?:\[\s*\]\s*)+")
_HTML_BREAK = re.compile(r"<br ?/?>")  # the only line break that a Markdown cell can hold
_ZERO_FRACTION = re.compile(r"(?<=\d)\.00?(?!\d)")
_BETWEEN_NUMBERS = re.compile(r"(?<=\d) +(?=\d)")
_LIST_SPELLINGS = str.maketrans("{}\n\u00a0", "[]  ")

_FULL_WIDTH_DIGITS = {0xFF10 + digit: ord("0") + digit for digit in range(10)}
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\uff0d\u00a0\u202f", "---  ") | _FULL_WIDTH_DIGITS
_IN_BRACKETS = re.compile(r"^\((.*)\)$")  # how accountants write a minus
_WHOLE_NUMBER = re.compile(
    r"""
    (?![+-]?\d+\.000$)  # 1.000 is one in some countries, and a thousand in others
    ([+-]?(?:[1-9]\d{0,2}(?:[,.\ ]\d{3}){1,9}|\d{1,100}))  # in groups of three digits, or not
    (?:[.,]0+)?
    """,
    re.ASCII | re.VERBOSE,
)


def bare(cell: str) -> str | None:
    """The cell without spaces and quotes round it, or None if it stands for nothing."""
    cell = cell.strip(_WRAPPING)
    return None if len(cell) < 5 and cell.lower() in _BLANKS else cell


def whole_number(cell: str) -> int | str | None:
    """The cell as a number, or else as text for the model to refuse."""
    text = bare(cell)
    if text is None:
        return None
    plain = text.strip("*").translate(_PLAIN_SIGNS)
    found = _WHOLE_NUMBER.fullmatch(_IN_BRACKETS.sub(r"-\1", plain))
    return int(re.sub(r"[^\d+-]", "", found[1])) if found else text


def list_text(cell: str) -> bytes:
    """A list, or a list of lists, in JSON's spelling. Empty if the cell is."""
    if _is_plain_list(cell):
        return cell.encode()
    text = bare(_HTML_BREAK.sub(" ", cell))
    if text is None:
        return b""
    text = _ZERO_FRACTION.sub("", _JAVA_PREFIX.sub("", text))
    text = text.translate(_LIST_SPELLINGS).rstrip(";")
    if not text.startswith("["):
        text = f"[{_BETWEEN_NUMBERS.sub(',', text)}]"
    return text.encode()


def _is_plain_list(cell: str) -> bool:
    is_bracketed = cell.startswith("[") and cell.endswith("]")
    return is_bracketed and cell.isascii() and not ("\n" in cell or "." in cell or "<" in cell)
