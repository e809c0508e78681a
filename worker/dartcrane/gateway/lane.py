"""Threads for the client's blocking calls."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread

Arguments = ParamSpec("Arguments")
Reply = TypeVar("Reply")


class Lane:
    """A number of threads for one kind of work, so that it can hold up no other kind."""

    def __init__(self, threads: int) -> None:
        self._limiter = CapacityLimiter(threads)

    async def run(
        self, call: Callable[Arguments, Reply], *arguments: Arguments.args, **options: Arguments.kwargs
    ) -> Reply:
        return await to_thread.run_sync(partial(call, *arguments, **options), limiter=self._limiter)
