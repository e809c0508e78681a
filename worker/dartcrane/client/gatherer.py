"""Single jobs that arrive while a chunk is in flight share the next, and so the cost of its trip."""

import asyncio
import os
from concurrent import futures
from threading import Condition, Thread, current_thread
from weakref import WeakSet

from dartcrane.chunk import Chunk
from dartcrane.client.callers import Answer, Caller, SharedDeadline, deliver, joined, settle, shares
from dartcrane.client.connection import Connection, Deadline
from dartcrane.client.single import score_together
from dartcrane.errors import BusyError, DartcraneError, WaitTimeoutError

SHARING_BYTES = 32 << 10  # a larger job travels alone, where it keeps no small one waiting
CHUNK_BYTES = 256 << 10
IN_FLIGHT = 3  # a slow chunk holds up only its own callers; more would make each smaller, and so dearer
MOST_CALLERS = 20_000
MOST_BYTES = 64 << 20
IDLE_SECONDS = 5

_FOREVER = 1e9  # timers refuse an infinite wait
_TIMED_OUT = WaitTimeoutError(
    "timed out waiting for the outcome; if no worker is alive, start one with `dartcrane worker`"
)


class Gatherer:
    """Takes a small chunk of JSON from each caller, and gives back its outcomes as JSON Lines."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.start_afresh()
        _gatherers.add(self)

    def score(self, chunk: Chunk, timeout: float | None) -> bytes:
        future: futures.Future[bytes] = futures.Future()
        caller, lane = Caller(chunk, future, Deadline(timeout)), self._lane_for(chunk)
        try:
            lane.send_or_add(caller)
            if not futures.wait([future], min(caller.deadline.left, _FOREVER)).done:
                deliver([caller], [_TIMED_OUT])
            return future.result()
        finally:
            lane.remove(caller)

    async def score_async(self, chunk: Chunk, timeout: float | None) -> bytes:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[bytes] = loop.create_future()
        caller, lane = Caller(chunk, future, Deadline(timeout)), self._lane_for(chunk)
        lane.add(caller)
        timer = loop.call_later(min(caller.deadline.left, _FOREVER), settle, future, _TIMED_OUT)
        try:
            return await future
        finally:
            timer.cancel()
            lane.remove(caller)

    def close(self) -> None:
        """Fail the callers who still wait, and end the threads."""
        lanes = self._official, self._relaxed, self._alone
        self.start_afresh()
        for lane in lanes:
            lane.close()

    def start_afresh(self) -> None:
        self._official = _Lane(self._connection, CHUNK_BYTES)
        self._relaxed = _Lane(self._connection, CHUNK_BYTES)
        self._alone = _Lane(self._connection, chunk_bytes=0)

    def _lane_for(self, chunk: Chunk) -> "_Lane":
        if len(chunk.data) > SHARING_BYTES or chunk.head.layout.syntax != "json":
            return self._alone
        return self._relaxed if chunk.head.relaxed else self._official


class _Lane:
    """Callers whose jobs may share a chunk, and the threads that send them."""

    def __init__(self, connection: Connection, chunk_bytes: int) -> None:
        self._connection = connection
        self._chunk_bytes = chunk_bytes
        self._changed = Condition()
        self._callers: set[Caller] = set()
        self._bytes = 0
        self._unsent: dict[Caller, None] = {}  # in order of arrival
        self._senders: set[Thread] = set()
        self._idle_senders = 0
        self._closed = False

    def send_or_add(self, caller: Caller) -> None:
        """A lone thread sends its own job, which saves it two hops between threads."""
        with self._changed:
            if self._callers:
                self.add(caller)
                return
            self._admit(caller)
        self._send([caller])

    def add(self, caller: Caller) -> None:
        with self._changed:
            self._admit(caller)
            self._unsent[caller] = None
            if len(self._unsent) == 1:
                self._call_a_sender()

    def remove(self, caller: Caller) -> None:
        with self._changed:
            caller.has_left = True
            self._unsent.pop(caller, None)
            if caller in self._callers:
                self._callers.remove(caller)
                self._bytes -= len(caller.chunk.data)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            callers, senders = list(self._callers), list(self._senders)
            closed = DartcraneError("the client was closed while the job waited")
            deliver(callers, [closed] * len(callers))
            for caller in callers:
                self.remove(caller)
        for sender in senders:
            sender.join(1)

    def _admit(self, caller: Caller) -> None:
        size = len(caller.chunk.data)
        if len(self._callers) >= MOST_CALLERS or self._bytes + size > MOST_BYTES:
            raise BusyError(
                f"{len(self._callers):,} single jobs of {self._bytes:,} bytes are waiting already; "
                "try again, or submit a batch"
            )
        self._callers.add(caller)
        self._bytes += size

    def _call_a_sender(self) -> None:
        if self._idle_senders:
            self._changed.notify()
        elif len(self._senders) < IN_FLIGHT:
            sender = Thread(target=self._keep_sending, name="dartcrane-gatherer", daemon=True)
            sender.start()
            self._senders.add(sender)

    def _keep_sending(self) -> None:
        while callers := self._next_callers():
            self._send(callers)

    def _next_callers(self) -> list[Caller]:
        """Those who fit in one chunk. With none, this sender retires."""
        with self._changed:
            self._idle_senders += 1
            self._changed.wait_for(lambda: self._unsent or self._closed, IDLE_SECONDS)
            self._idle_senders -= 1
            callers = self._take()
            if not callers:
                self._senders.remove(current_thread())
            if self._unsent:
                self._call_a_sender()
            return callers

    def _take(self) -> list[Caller]:
        callers, size = [], 0
        for caller in self._unsent:
            callers.append(caller)
            size += len(caller.chunk.data)
            if size >= self._chunk_bytes:
                break
        for caller in callers:
            del self._unsent[caller]
        return callers

    def _send(self, callers: list[Caller]) -> None:
        answers: list[Answer]
        try:
            outcomes = score_together(self._connection, joined(callers), SharedDeadline(callers))
            answers = shares(callers, outcomes)
        except Exception as error:
            answers = [error] * len(callers)
        deliver(callers, answers)


def _forget_the_parents_threads() -> None:
    for gatherer in _gatherers:
        gatherer.start_afresh()


_gatherers: WeakSet[Gatherer] = WeakSet()
os.register_at_fork(after_in_child=_forget_the_parents_threads)
