"""The client for asyncio. It runs the blocking client's calls in threads, and waits without one."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Self, Unpack

from dartcrane.chunk import Chunk
from dartcrane.client.async_batch import AsyncBatch, AsyncStreamedBatch, Pools
from dartcrane.client.batch import Batch
from dartcrane.client.listing import Place
from dartcrane.client.sources import Given
from dartcrane.client.sync import Client
from dartcrane.client.threads import Threads
from dartcrane.formats.objects import JobLike, single_chunk
from dartcrane.formats.options import ReadOptions
from dartcrane.formats.output.names import OutputFormat
from dartcrane_schemas import Outcome, ServiceStatus


class AsyncClient:
    """`Client`, awaited. The tasks of one event loop can share it."""

    def __init__(
        self,
        redis_url: str | None = None,
        *,
        outage_seconds: float | None = None,
        storage: Sequence[Place] = (),
    ) -> None:
        self._wrap(Client(redis_url, outage_seconds=outage_seconds, storage=storage))

    @classmethod
    @asynccontextmanager
    async def private(cls, storage: Sequence[Place] = ()) -> AsyncIterator[Self]:
        """A client of a Redis and a worker of its own, which end with the block."""
        thread = Threads(1)
        try:
            async with thread.inside(Client.private(storage)) as blocking:
                client = cls.__new__(cls)
                client._wrap(blocking)
                async with client:
                    yield client
        finally:
            thread.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Calls that are still under way end with an error."""
        await self._pools.close()
        await asyncio.to_thread(self._client.close)

    async def score(
        self, job: JobLike | bytes, *, relaxed: bool = False, timeout: float | None = 60
    ) -> Outcome:
        """One job's outcome, through a worker. A bad job gives an outcome with an `error`."""
        line = await self.score_chunk(single_chunk(job, relaxed=relaxed), timeout)
        return Outcome.model_validate_json(line)

    async def score_chunk(self, chunk: Chunk, timeout: float | None) -> bytes:
        """The outcomes of a few jobs that are JSON Lines already, as JSON Lines."""
        return await self._client._gatherer.score_async(chunk, timeout)

    async def submit(
        self,
        jobs: Given,
        *,
        key: str | None = None,
        name: str | None = None,
        to: Place | None = None,
        output_format: OutputFormat | None = None,
        timeout: float | None = None,
        only_in_place: bool = False,
        **options: Unpack[ReadOptions],
    ) -> AsyncBatch:
        """As `Client.submit`. Cancelling it stops the upload and, unless it has a key, deletes the batch."""
        submit = partial(
            self._client.submit,
            jobs,
            key=key,
            name=name,
            to=to,
            output_format=output_format,
            timeout=timeout,
            only_in_place=only_in_place,
            **options,
        )
        batch = await self._pools.long_calls.run(submit, undo=None if key else Batch.delete)
        return AsyncBatch(batch, self._pools)

    @asynccontextmanager
    async def stream(
        self,
        jobs: Given,
        *,
        name: str | None = None,
        output_format: OutputFormat | None = None,
        **options: Unpack[ReadOptions],
    ) -> AsyncIterator[AsyncBatch]:
        """A batch that is uploaded as its outcomes are read, and deleted when the block ends."""
        stream = self._client.stream(jobs, name=name, output_format=output_format, **options)
        async with self._pools.long_calls.inside(stream) as batch:
            yield AsyncStreamedBatch(batch, self._pools)

    async def batch(self, batch_id: str) -> AsyncBatch:
        """The batch of this id, whichever process submitted it."""
        return AsyncBatch(self._client.batch(batch_id), self._pools)

    async def status(self) -> ServiceStatus:
        """The whole service: batches, backlog, workers and Redis's memory."""
        return await self._pools.lookups.run(self._client.status)

    def _wrap(self, client: Client) -> None:
        self._client = client
        self._pools = Pools(client._connection.server)
