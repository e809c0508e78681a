"""Long polls. One task asks Redis on behalf of all of them, so a waiting request holds no thread."""

import asyncio
import time
from collections.abc import Callable
from itertools import count

from dartcrane.errors import RedisUnavailableError
from dartcrane.gateway.lane import Lane
from dartcrane.store import service
from dartcrane.store.server import Server

TICK_SECONDS = 0.005
TICKS_BETWEEN_LOOKS = 10
EAGER_SECONDS = 0.1  # a small batch ends within this, so a new waiter is looked after at every tick


class Watcher:
    def __init__(self, server: Server, stopping: Callable[[], bool]) -> None:
        self._server, self._stopping = server, stopping
        self._lane = Lane(1)
        self._waiters: dict[asyncio.Future[None], tuple[str, float]] = {}
        self._task: asyncio.Task[None] | None = None

    async def wait(self, batch_id: str, seconds: float) -> None:
        """Return when the time is up, the batch has ended or gone, Redis fails, or the gateway stops."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters[waiter] = batch_id, time.monotonic()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            self._waiters.pop(waiter, None)

    async def _watch(self) -> None:
        ticks = count(1)
        while self._waiters:
            await asyncio.sleep(TICK_SECONDS)
            newer_than = time.monotonic() - EAGER_SECONDS if next(ticks) % TICKS_BETWEEN_LOOKS else 0
            over = await self._over({name for name, since in self._waiters.values() if since > newer_than})
            for waiter in [waiter for waiter, (name, _) in self._waiters.items() if name in over]:
                del self._waiters[waiter]
                waiter.set_result(None)

    async def _over(self, batch_ids: set[str]) -> set[str]:
        if not batch_ids or self._stopping():
            return batch_ids
        try:
            return await self._lane.run(service.ended_or_gone, self._server, batch_ids)
        except RedisUnavailableError:
            return batch_ids  # each request then meets the failure itself
