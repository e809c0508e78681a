"""What every format's reader gives: a chunk's rows, by column and not yet judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from dartcrane.outcomes import Kept, Problem

if TYPE_CHECKING:
    import pyarrow as pa

# A value for each row, and None where the row has none. In a Python list, a field whose sort is
# "list" or "lists" is JSON text instead: bytes with no newline, empty where the row has none.
Column: TypeAlias = "list[Any] | pa.Array"

# These stand for a list or an object in a field that allows neither. Reading it would only cost memory.
A_LIST = ()
AN_OBJECT: frozenset[object] = frozenset()

NOT_TEXT = Problem(
    "invalid_text", None, "the row is not UTF-8 text; name the file's encoding with --encoding, such as cp949"
)


@dataclass
class Rows:
    """Each row but the blank ones has a place in every column, even if it could not be read."""

    numbers: Sequence[int]  # best a `range`
    columns: dict[str, Column]  # by field, as in `fields.SORTS`; one that no row has may be left out
    problems: dict[int, Problem] = field(default_factory=dict)  # by place, why a row could not be read
    kept: Kept = None
    unread: Sequence[str] = ()  # the columns or keys that stand for no field
