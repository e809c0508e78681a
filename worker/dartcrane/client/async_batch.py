"""A batch for asyncio. The blocking batch does the reading, once the watcher says that it will not block."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from dartcrane.chunk import Block, Output
from dartcrane.client.batch import Batch, Selection
from dartcrane.client.connection import Deadline
from dartcrane.client.encoder import Encoder, needs_every_outcome
from dartcrane.client.threads import Threads
from dartcrane.client.watcher import Watcher
from dartcrane.errors import WaitTimeoutError
from dartcrane.formats.output.names import OutputFormat
from dartcrane.store.server import Server
from dartcrane_schemas import BatchStatus, Outcome

if TYPE_CHECKING:
    import pyarrow as pa

OUTCOMES_A_TURN = 500  # about a millisecond of the event loop's time

Piece = TypeVar("Piece")


class Pools:
    """The threads and the watcher that a client shares with its batches."""

    def __init__(self, server: Server) -> None:
        self.lookups = Threads(4)
        self.reads = Threads(4)
        self.long_calls = Threads(64)
        self.watcher = Watcher(server)

    async def close(self) -> None:
        for threads in (self.lookups, self.reads, self.long_calls):
            threads.close()
        await self.watcher.close()


class AsyncBatch:
    """`Batch`, awaited. Get one from `AsyncClient.submit` or `AsyncClient.batch`."""

    def __init__(self, batch: Batch, pools: Pools) -> None:
        self._batch = batch
        self._pools = pools
        self.id = batch.id

    def __repr__(self) -> str:
        return f"AsyncBatch({self.id!r})"

    async def status(self) -> BatchStatus:
        return await self._pools.lookups.run(self._batch.status)

    async def output(self) -> Output:
        return await self._pools.lookups.run(lambda: self._batch.output)

    async def wait(self, timeout: float | None = None) -> BatchStatus:
        """The status once the batch has ended. Raises `WaitTimeoutError` after `timeout` seconds."""
        deadline = Deadline(timeout)
        while not (status := await self._look(deadline)).ended:
            await self._pools.watcher.wait(self.id, deadline.left)
        return status

    async def ready(self, **selection: Unpack[Selection]) -> Selection:
        """Wait until reading these outcomes will not block. Gives the selection, with the time left."""
        deadline = Deadline(selection.get("timeout"))
        async for _ in self._follow(lambda **_: iter(()), **selection):
            pass
        return selection | {"timeout": deadline.left}

    async def results(self, **selection: Unpack[Selection]) -> AsyncGenerator[Outcome, None]:
        """The outcomes in input order, as `Batch.results` gives them."""
        async for lines in self.json_lines(**selection):
            for number, line in enumerate(BytesIO(lines), 1):
                yield Outcome.model_validate_json(line)
                if number % OUTCOMES_A_TURN == 0:
                    await asyncio.sleep(0)

    def json_lines(self, **selection: Unpack[Selection]) -> AsyncGenerator[bytes, None]:
        return self._follow(self._batch.json_lines, **selection)

    def blocks(self, **selection: Unpack[Selection]) -> AsyncGenerator[Block, None]:
        return self._follow(self._batch.blocks, **selection)

    async def encoded(
        self, format_name: OutputFormat, **selection: Unpack[Selection]
    ) -> AsyncGenerator[bytes, None]:
        """The outcomes as a file of this format, in pieces."""
        output = await self.output()
        if needs_every_outcome(format_name, output):
            read = partial(self._batch.encoded, format_name, **await self.ready(**selection))
            async for piece in self._pools.long_calls.iterate(read):
                yield piece
        else:
            encoder = Encoder(format_name, output)
            async for block in self.blocks(**selection):
                yield await self._pools.reads.run(partial(encoder.piece, block))
            yield await self._pools.reads.run(encoder.ending)

    async def to_arrow(self, **selection: Unpack[Selection]) -> "pa.Table":
        selection = await self.ready(**selection)
        return await self._pools.long_calls.run(partial(self._batch.to_arrow, **selection))

    async def cancel(self) -> None:
        """Stop the work. The outcomes so far stay readable."""
        await self._pools.lookups.run(self._batch.cancel)

    async def delete(self) -> None:
        """Stop the work and free all that the batch holds in Redis."""
        await self._pools.lookups.run(self._batch.delete)

    async def _look(self, deadline: Deadline) -> BatchStatus:
        return await self._pools.lookups.run(lambda: self._batch._look(Deadline(deadline.left)).as_status())

    async def _follow(
        self,
        read: Callable[..., Iterator[Piece]],
        *,
        wait: bool = True,
        offset: int = 0,
        limit: int | None = None,
        problems: bool = False,
        timeout: float | None = None,
    ) -> AsyncGenerator[Piece, None]:
        """Read what is ready, round by round. The last round gives the rest, or the error that ends it."""
        deadline = Deadline(timeout)
        read = partial(read, wait=wait, problems=problems)
        while wait and deadline.left and (limit is None or limit > 0):
            try:
                status = await self._look(deadline)
            except WaitTimeoutError:
                break
            if status.ended:
                break
            if ready := count_ready(status, offset, limit, problems):
                one_round = partial(read, offset=offset, limit=ready, timeout=deadline.left)
                async for piece in self._pools.reads.iterate(one_round):
                    yield piece
                offset += ready
                if limit is not None:
                    limit -= ready
            else:
                await self._pools.watcher.wait(self.id, deadline.left, seen=status.scored + status.rejected)
        last_round = partial(read, offset=offset, limit=limit, timeout=deadline.left)
        async for piece in self._pools.reads.iterate(last_round):
            yield piece


class AsyncStreamedBatch(AsyncBatch):
    """A stream moves only as it is read, and can be read once. So its reader waits in a thread."""

    async def wait(self, timeout: float | None = None) -> BatchStatus:
        return await self._pools.long_calls.run(partial(self._batch.wait, timeout))

    def _follow(self, read: Callable[..., Iterator[Piece]], **selection: Any) -> AsyncGenerator[Piece, None]:
        return self._pools.long_calls.iterate(partial(read, **selection))


def count_ready(status: BatchStatus, offset: int, limit: int | None, problems: bool) -> int:
    """How many of the selected outcomes can be read."""
    matching = status.rejected + (status.mismatched if problems else status.scored)
    ready = max(matching - offset, 0)
    return ready if limit is None else min(ready, limit)
