"""Bounds the outcomes that downloads hold in memory while their callers read."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from dartcrane.chunk import Block
from dartcrane.client.async_batch import AsyncBatch
from dartcrane.client.batch import Selection
from dartcrane.formats.output import count, select

ROOM_BYTES = 16 << 20
SMALLEST_PORTION_BYTES = 64 << 10
OUTCOME_BYTES = 48  # about the least that one takes as text, however tightly it is stored


class Room:
    """With no room for a whole block, a download takes its start, and reads it again for the rest.

    So slow callers cost little each, and no download has to wait for another.
    """

    def __init__(self, size: int = ROOM_BYTES) -> None:
        self._free = size

    async def portions(self, batch: AsyncBatch, selection: Selection) -> AsyncGenerator[Block, None]:
        held = 0
        try:
            while True:
                async with aclosing(batch.blocks(**selection)) as blocks:
                    async for block in blocks:
                        self._free += held
                        outcomes = count(block)
                        size = max(len(block.data), outcomes * OUTCOME_BYTES)
                        held = min(size, max(self._free, SMALLEST_PORTION_BYTES))
                        self._free -= held
                        if held < size:
                            break
                        selection = _after(selection, outcomes)
                        yield block
                    else:
                        return
                outcomes = max(outcomes * held // size, 1)
                block = select(block, limit=outcomes)
                selection = _after(selection, outcomes)
                yield block
        finally:
            self._free += held


def _after(selection: Selection, outcomes: int) -> Selection:
    limit = selection["limit"]
    return selection | {
        "offset": selection["offset"] + outcomes,
        "limit": None if limit is None else limit - outcomes,
    }
