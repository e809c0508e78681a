"""Long polls. One task asks Redis on behalf of all of them, so a waiting request holds no thread."""

import asyncio
from collections.abc import Callable

from dartcrane.errors import RedisUnavailableError
from dartcrane.gateway.lane import Lane
from dartcrane.store import service
from dartcrane.store.server import Server

LOOK_SECONDS = 0.05


class Watcher:
    def __init__(self, server: Server, stopping: Callable[[], bool]) -> None:
        self._server, self._stopping = server, stopping
        self._lane = Lane(1)
        self._waiters: dict[asyncio.Future[None], str] = {}
        self._task: asyncio.Task[None] | None = None

    async def wait(self, batch_id: str, seconds: float) -> None:
        """Return when the time is up, the batch has ended or gone, Redis fails, or the gateway stops."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters[waiter] = batch_id
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            self._waiters.pop(waiter, None)

    async def _watch(self) -> None:
        while self._waiters:
            await asyncio.sleep(LOOK_SECONDS)
            over = await self._over(set(self._waiters.values()))
            for waiter in [waiter for waiter, batch_id in self._waiters.items() if batch_id in over]:
                del self._waiters[waiter]
                waiter.set_result(None)

    async def _over(self, batch_ids: set[str]) -> set[str]:
        if self._stopping():
            return batch_ids
        try:
            return await self._lane.run(service.ended_or_gone, self._server, batch_ids)
        except RedisUnavailableError:
            return batch_ids  # each request then meets the failure itself
