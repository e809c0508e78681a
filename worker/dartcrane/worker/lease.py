"""A pool process's hold on the chunk that it has claimed."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from threading import Thread
from typing import Literal, TypeVar

from dartcrane.errors import (
    DartcraneError,
    RedisFullError,
    RedisUnavailableError,
    StorageUnavailableError,
)
from dartcrane.store import work
from dartcrane.store.server import Server

RENEWALS_A_LEASE = 5
RETRY_SECONDS = 0.25
SLOW_STORAGE_SECONDS = 1.5
OUTAGE_SECONDS = 10
MEMORY_CEILING = 0.9  # the share of Redis's memory past which outcomes wait

Reply = TypeVar("Reply")
Wait = Literal["room", "storage"]

log = logging.getLogger(__name__)


class UnwantedError(DartcraneError):
    """The chunk's batch has ended, or another worker has finished the chunk."""


class Lease:
    """While it is `held`, a thread renews it. So slow work is never repeated, and a dead process's is."""

    def __init__(self, server: Server, worker: str, claim: work.Claim) -> None:
        self.server, self.worker, self.claim = server, worker, claim
        self.bytes_read = 0
        self.jobs = 0
        self._jobs_told = 0
        self._claimed_at = self._renewed_at = time.monotonic()
        self._is_wanted = True
        self._is_next = claim.chunk == 0
        self._wait: tuple[Wait, float] | None = None  # what for, and from when to say so

    @contextmanager
    def held(self) -> Iterator["Lease"]:
        leases = _renewed_leases(os.getpid())
        leases.add(self)
        try:
            yield self
        finally:
            leases.discard(self)

    @property
    def is_suspect(self) -> bool:
        """Whether the chunk has failed so often that the cause may be in it. Single jobs wait less."""
        return self.claim.attempt > (1 if self.claim.kind == "single" else 2)

    def check(self) -> None:
        if not self._is_wanted:
            raise UnwantedError("the chunk is no longer wanted")

    def renew_if_due(self) -> None:
        now, wait = time.monotonic(), self._wait
        if now - self._renewed_at < work.LEASE_SECONDS / RENEWALS_A_LEASE * 0.9:
            return
        waits_for = wait[0] if wait and wait[1] <= now else ""
        ready = work.renew(
            self.server, self.claim, waits_for, self.bytes_read, self.worker, self.untold_jobs()
        )
        self._renewed_at = now
        self._is_wanted = ready is not None
        self._is_next = ready == self.claim.chunk

    def untold_jobs(self) -> int:
        """The jobs scored since the last call, for the worker's rate."""
        told, self._jobs_told = self._jobs_told, self.jobs
        return self._jobs_told - told

    def with_storage(self, step: Callable[[], Reply]) -> Reply:
        """Wait for the storage about as long as it would take to start the chunk again."""
        began = time.monotonic()
        give_up_at = began + 2 * (began - self._claimed_at)
        with self._waiting("storage", began + SLOW_STORAGE_SECONDS):
            while True:
                self.check()
                try:
                    return step()
                except StorageUnavailableError:
                    if time.monotonic() + RETRY_SECONDS > give_up_at:
                        raise
                time.sleep(RETRY_SECONDS)

    def with_redis(self, step: Callable[[], Reply], growth: int = 0) -> Reply:
        """Outlast a short outage, and wait for room for as long as it takes: scoring again would make none.

        `growth` is how many bytes more Redis will hold after the step.
        """
        outage_ends = None
        with self._waiting("room", float("inf")):
            while True:
                self.check()
                try:
                    self._check_room(growth)
                    return step()
                except RedisFullError as error:
                    self._wait_for_room(error)
                except RedisUnavailableError:
                    outage_ends = outage_ends or time.monotonic() + OUTAGE_SECONDS
                    if time.monotonic() > outage_ends:
                        raise
                time.sleep(RETRY_SECONDS)

    def _check_room(self, growth: int) -> None:
        """A Redis that is filled to the brim refuses its other users too."""
        frees_room = self.claim.kind == "streamed" and self._is_next  # its reader is waiting for just this
        if growth <= 0 or frees_room:
            return
        used, limit = self.server.memory()
        if limit is not None and used + growth > limit * MEMORY_CEILING:
            raise RedisFullError("Redis is full; delete finished batches or raise its maxmemory")

    def _wait_for_room(self, error: RedisFullError) -> None:
        if self._wait != ("room", 0):
            log.warning("holding outcomes of batch %s: %s", self.claim.batch_id, error)
            self._wait = "room", 0

    @contextmanager
    def _waiting(self, what: Wait, tell_from: float) -> Iterator[None]:
        self._wait = what, tell_from
        try:
            yield
        finally:
            self._wait = None


@cache
def _renewed_leases(process_id: int) -> set[Lease]:
    """One thread serves a process for its whole life. Starting one for each chunk would delay single jobs."""
    leases: set[Lease] = set()

    def renew_for_ever() -> None:
        while True:
            time.sleep(work.LEASE_SECONDS / RENEWALS_A_LEASE)
            for lease in leases.copy():
                with suppress(DartcraneError):  # the work meets it too
                    lease.renew_if_due()

    Thread(target=renew_for_ever, daemon=True).start()
    return leases
