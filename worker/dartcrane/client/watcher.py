"""Long waits. One task asks Redis on behalf of all of them, so a waiting caller holds no thread."""

import asyncio
import time
from functools import partial
from itertools import count
from typing import NamedTuple

from dartcrane.client.threads import Threads
from dartcrane.errors import DartcraneError
from dartcrane.store import service
from dartcrane.store.server import Server

TICK_SECONDS = 0.005
TICKS_BETWEEN_LOOKS = 10
EAGER_SECONDS = 0.1  # a small batch ends within this, so a new waiter is looked after at every tick
LONGEST_SECONDS = 5  # then the waiter looks for itself, and notices a batch whose end Redis has lost


class _Wait(NamedTuple):
    batch_id: str
    seen: int | None
    since: float


class Watcher:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._thread = Threads(1)
        self._waits: dict[asyncio.Future[None], _Wait] = {}
        self._task: asyncio.Task[None] | None = None

    async def wait(self, batch_id: str, seconds: float, *, seen: int | None = None) -> None:
        """Return once the batch is worth another look, and within `seconds`.

        It is so when it has ended or gone, when Redis fails, and when it no longer has `seen` outcomes.
        """
        waiter = asyncio.get_running_loop().create_future()
        self._waits[waiter] = _Wait(batch_id, seen, time.monotonic())
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([waiter], timeout=min(seconds, LONGEST_SECONDS))
        finally:
            self._waits.pop(waiter, None)

    async def close(self) -> None:
        self._thread.close()  # the next look fails, which wakes every waiter
        if self._task and not self._task.done():
            await asyncio.wait([self._task])

    async def _watch(self) -> None:
        ticks = count(1)
        while self._waits:
            await asyncio.sleep(TICK_SECONDS)
            due = dict(self._waits)
            if next(ticks) % TICKS_BETWEEN_LOOKS:
                newer_than = time.monotonic() - EAGER_SECONDS
                due = {waiter: wait for waiter, wait in due.items() if wait.since > newer_than}
            if due:
                await self._look(due)

    async def _look(self, due: dict[asyncio.Future[None], _Wait]) -> None:
        try:
            over = await self._thread.run(partial(self._over, list(due.values())))
        except DartcraneError:
            over = set(due.values())  # each caller then meets the failure itself
        for waiter, wait in due.items():
            if wait in over and waiter in self._waits:
                del self._waits[waiter]
                waiter.set_result(None)

    def _over(self, waits: list[_Wait]) -> set[_Wait]:
        for_the_end = [wait for wait in waits if wait.seen is None]
        # Of several who follow one batch, the one who has waited longest has seen least.
        seen = {wait.batch_id: wait.seen for wait in reversed(waits) if wait.seen is not None}
        over: set[_Wait] = set()
        if for_the_end:
            ended = service.ended_or_gone(self._server, {wait.batch_id for wait in for_the_end})
            over.update(wait for wait in for_the_end if wait.batch_id in ended)
        if seen:
            changed = service.changed(self._server, seen)
            over.update(wait for wait in waits if wait.seen is not None and wait.batch_id in changed)
        return over
