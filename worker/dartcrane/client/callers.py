"""The callers who share a chunk: how their jobs are joined, and how each gets its own outcomes back."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable
from concurrent import futures
from contextlib import suppress
from copy import copy

from msgspec.structs import replace

from dartcrane.chunk import Chunk
from dartcrane.client.connection import Deadline
from dartcrane.errors import DartcraneError

Future = asyncio.Future[bytes] | futures.Future[bytes]
Answer = bytes | Exception

_OUTCOME = re.compile(rb'\{"row":(\d+)(.*\n)')  # its row, and the rest of its line


class Caller:
    """A thread or a task that waits for the outcomes of its own small chunk."""

    def __init__(self, chunk: Chunk, future: Future, deadline: Deadline) -> None:
        self.chunk = chunk
        self.future = future
        self.deadline = deadline
        self.has_left = False


class SharedDeadline(Deadline):
    """Lasts for as long as any of the callers still waits."""

    def __init__(self, callers: list[Caller]) -> None:
        super().__init__(None)
        self._callers = callers

    @property
    def left(self) -> float:
        return max((caller.deadline.left for caller in self._callers if not caller.has_left), default=0)


def joined(callers: list[Caller]) -> Chunk:
    first = callers[0].chunk
    if len(callers) == 1:
        return first
    data = b"".join(caller.chunk.data for caller in callers)
    return Chunk(replace(first.head, lines=data.count(b"\n")), data)


def shares(callers: list[Caller], outcomes: bytes) -> list[Answer]:
    """Each caller's outcomes, from row 1. Going by row, one that is missing shifts no other."""
    if len(callers) == 1 and outcomes:
        return [outcomes]
    rests = {int(row): rest for row, rest in _OUTCOME.findall(outcomes)}
    answers: list[Answer] = []
    before = 0
    for caller in callers:
        rows = range(1, caller.chunk.data.count(b"\n") + 1)
        try:
            answers.append(b"".join([b'{"row":%d%b' % (row, rests[before + row]) for row in rows]))
        except KeyError:
            answers.append(DartcraneError("the worker gave no outcome for the job"))
        before += len(rows)
    return answers


def deliver(callers: Iterable[Caller], answers: Iterable[Answer]) -> None:
    """Each event loop is woken once, however many of the callers are on it."""
    by_loop: dict[asyncio.AbstractEventLoop, list[tuple[Future, Answer]]] = defaultdict(list)
    for caller, answer in zip(callers, answers, strict=True):
        if isinstance(caller.future, asyncio.Future):
            by_loop[caller.future.get_loop()].append((caller.future, answer))
        else:
            with suppress(futures.InvalidStateError):  # `close` may answer at the same moment
                settle(caller.future, answer)
    for loop, pairs in by_loop.items():
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(_settle_all, pairs)


def settle(future: Future, answer: Answer) -> None:
    if future.done():
        return
    if isinstance(answer, Exception):
        future.set_exception(copy(answer))  # each caller's gets a traceback of its own
    else:
        future.set_result(answer)


def _settle_all(pairs: list[tuple[Future, Answer]]) -> None:
    for future, answer in pairs:
        settle(future, answer)
