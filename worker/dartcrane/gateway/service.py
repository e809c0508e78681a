"""The service as the routes reach it. It holds connections and limits, and nothing of any batch."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from dartcrane.client.async_batch import AsyncBatch
from dartcrane.client.asynchronous import AsyncClient
from dartcrane.client.threads import Threads
from dartcrane.settings import Settings
from dartcrane.store.server import Server
from dartcrane_schemas import BatchStatus

DOWNLOAD_BYTES = 16 << 20  # of outcomes in memory that callers have yet to read


class Service:
    def __init__(self, settings: Settings, stall_seconds: float, score_seconds: float) -> None:
        self.settings = settings
        self.stall_seconds = stall_seconds
        self.score_seconds = score_seconds
        # In an outage, callers get a 503 and choose their own patience.
        self.client = AsyncClient(settings.url, outage_seconds=0)
        self.server = Server(settings.url)
        # Each of these takes megabytes, so more wait their turn. Slow callers never hold up small ones.
        self.small_uploads = asyncio.Semaphore(4)
        self.large_uploads = asyncio.Semaphore(16)
        self.large_scores = asyncio.Semaphore(4)
        self.making_pieces = asyncio.Semaphore(2)
        self.encoding = Threads(1)  # each thread's allocator keeps tens of megabytes of what it has freed
        self.making_files = asyncio.Semaphore(2)
        self.download_room = DOWNLOAD_BYTES
        self._waits: set[asyncio.Timeout] = set()
        self._stopping = False

    async def status(self, batch: AsyncBatch, wait: float) -> BatchStatus:
        """The batch's status once it has ended, or after `wait` seconds."""
        if wait:
            with suppress(TimeoutError):
                async with self.until_stopping():
                    return await batch.wait(wait)
        return await batch.status()

    @asynccontextmanager
    async def until_stopping(self) -> AsyncIterator[None]:
        """Ends with `TimeoutError` once the gateway is told to stop."""
        async with asyncio.timeout(0 if self._stopping else None) as wait:
            self._waits.add(wait)
            try:
                yield
            finally:
                self._waits.remove(wait)

    def end_waits(self) -> None:
        self._stopping = True
        for wait in self._waits:
            wait.reschedule(0)
