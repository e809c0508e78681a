"""The files of outcomes that workers write to a batch's folder."""

from dartcrane.chunk import Output

SUCCESS = "_SUCCESS"


def part_name(batch_id: str, index: int, output: Output) -> str:
    """Parts sort in input order. The mark keeps a part's name from ever being that of another file."""
    return f"part-{index:09d}-{mark(batch_id)}.{output.format}"


def mark(batch_id: str) -> str:
    return batch_id[:12]
