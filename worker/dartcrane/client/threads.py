"""Threads for the blocking client's calls, so that an event loop can await them."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from contextvars import copy_context
from threading import Event
from typing import TypeVar

from dartcrane.client.connection import given_up
from dartcrane.errors import DartcraneError

Reply = TypeVar("Reply")


class Threads:
    """A number of threads for one kind of work, so that it can hold up no other kind.

    A thread cannot be cancelled. Instead its deadlines run out once its caller has given up.
    """

    def __init__(self, most: int) -> None:
        self._pool = ThreadPoolExecutor(most, thread_name_prefix="dartcrane")
        self._under_way: set[Event] = set()

    async def run(self, call: Callable[[], Reply], undo: Callable[[Reply], object] | None = None) -> Reply:
        """`undo` gets the reply of a call that succeeds after its caller was cancelled."""
        return await self._run(call, Event(), undo)

    async def iterate(self, start: Callable[[], Iterator[Reply]]) -> AsyncGenerator[Reply, None]:
        """A thread makes each item, and none is held in between."""

        def all_items() -> Iterator[Reply]:
            yield from start()

        items, stop = all_items(), Event()
        while (item := await self._run(lambda: next(items, None), stop)) is not None:
            yield item

    @asynccontextmanager
    async def inside(self, manager: AbstractContextManager[Reply]) -> AsyncIterator[Reply]:
        entered = await self.run(manager.__enter__, undo=lambda _: manager.__exit__(None, None, None))
        try:
            yield entered
        except BaseException as error:
            await _to_its_end(manager.__exit__, type(error), error, error.__traceback__)
            raise
        await _to_its_end(manager.__exit__, None, None, None)

    def close(self) -> None:
        for stop in self._under_way:
            stop.set()
        self._pool.shutdown(wait=False)

    async def _run(
        self, call: Callable[[], Reply], stop: Event, undo: Callable[[Reply], object] | None = None
    ) -> Reply:
        context = copy_context()
        context.run(given_up.set, stop)
        try:
            future = self._pool.submit(context.run, call)
        except RuntimeError:
            raise DartcraneError("the client is closed") from None
        self._under_way.add(stop)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            stop.set()
            if undo and not future.cancel():
                asyncio.get_running_loop().run_in_executor(None, _undo_if_done, future, undo)
            raise
        finally:
            self._under_way.discard(stop)


async def _to_its_end(clean_up: Callable[..., object], *arguments: object) -> None:
    """It runs even if the caller is cancelled again, or the client is closed."""
    await asyncio.shield(asyncio.to_thread(clean_up, *arguments))


def _undo_if_done(future: Future[Reply], undo: Callable[[Reply], object]) -> None:
    if future.exception() is None:
        with suppress(DartcraneError):  # nobody is left to tell
            undo(future.result())
