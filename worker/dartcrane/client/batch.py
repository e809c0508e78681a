"""A batch as its users see it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from itertools import chain
from typing import TYPE_CHECKING, TypedDict, Unpack

from dartcrane.chunk import Block, Output
from dartcrane.client.connection import Connection, Deadline
from dartcrane.client.fetching import Fetcher, counted
from dartcrane.errors import BatchCancelledError, InputError, UnknownBatchError, WaitTimeoutError
from dartcrane.formats import output as writers
from dartcrane.formats.output.names import OutputFormat
from dartcrane.store import batches
from dartcrane.store.record import Record
from dartcrane.store.server import unknown_batch

if TYPE_CHECKING:
    import pyarrow as pa

    from dartcrane_schemas import BatchStatus, Outcome

NO_WORKERS = "no worker is alive; start one with `dartcrane worker`"
LONGEST_BLOCK_SECONDS = 0.5  # deleting a batch wakes nobody, so readers look again
_LONGEST_WAIT_SECONDS = 2
_ID = re.compile("[0-9a-f]{32}")
_SKIPPED_AT_ONCE = 500


class Selection(TypedDict, total=False):
    """Which outcomes to give. See `Batch.results`."""

    wait: bool
    offset: int
    limit: int | None
    problems: bool
    timeout: float | None


class Batch:
    """A handle on any number of jobs. Get one from `Client.submit` or `Client.batch`."""

    _frees_as_it_reads = False

    def __init__(self, connection: Connection, batch_id: str, *, was_whole: bool = False) -> None:
        if not _ID.fullmatch(batch_id):
            raise unknown_batch(batch_id[:64])
        self.id = batch_id
        self._connection = connection
        # What this handle has been told. A Redis that comes back from an older snapshot says less.
        self._was_whole = was_whole
        self._promised = 0
        # For all outcomes and for problems: a chunk that an offset led to, and how many come before it.
        self._bookmarks = {False: (0, 0), True: (0, 0)}

    def __repr__(self) -> str:
        return f"Batch({self.id!r})"

    @cached_property
    def output(self) -> Output:
        return self._connection.patiently(Deadline(None), batches.output, self.id)

    def status(self) -> BatchStatus:
        return self.record().as_status()

    def record(self) -> Record:
        """As `status`, without loading the models."""
        record = batches.record(self._connection.server, self.id)
        self._remember(record.state, record.scored + record.rejected)
        return record

    def wait(self, timeout: float | None = None) -> BatchStatus:
        """Block until the batch has ended. Raises `WaitTimeoutError` after `timeout` seconds."""
        return self.last_record(timeout).as_status()

    def last_record(self, timeout: float | None = None) -> Record:
        """As `wait`, without loading the models."""
        deadline = Deadline(timeout)
        while not (status := self._look(deadline)).ended:
            seconds = min(deadline.left, _LONGEST_WAIT_SECONDS)
            self._connection.patiently(deadline, batches.await_end, self.id, seconds)
        return status

    def results(self, **selection: Unpack[Selection]) -> Iterator[Outcome]:
        """The outcomes in input order, as they arrive or, with `wait=False`, those that are ready.

        `problems` keeps only errors and mismatches. `offset` skips the first of what would be given, and
        `limit` stops after that many. A wait ends with `WaitTimeoutError` once `timeout` seconds have
        passed in all. After the last outcome of a cancelled batch comes `BatchCancelledError`, and after
        that of a failed one `InputError`.
        """
        from dartcrane_schemas import Outcome

        Outcome.model_rebuild()
        lines = chain.from_iterable(map(BytesIO, self.json_lines(**selection)))
        return map(Outcome.__pydantic_validator__.validate_json, lines)

    def json_lines(self, **selection: Unpack[Selection]) -> Iterator[bytes]:
        """As `results`, but in blocks of whole lines of JSON, which is much faster to write to a file."""
        return writers.encode_outcomes(self.blocks(**selection), "jsonl", Output())

    def encoded(self, format_name: OutputFormat, **selection: Unpack[Selection]) -> Iterator[bytes]:
        """As `results`, but as the pieces of one file."""
        return writers.encode_outcomes(self.blocks(**selection), format_name, self.output)

    def to_arrow(self, **selection: Unpack[Selection]) -> pa.Table:
        """As `results`, but as one table, with the columns of CSV output."""
        return writers.to_table(self.blocks(**selection), self.output)

    def blocks(
        self,
        *,
        wait: bool = True,
        offset: int = 0,
        limit: int | None = None,
        problems: bool = False,
        timeout: float | None = None,
    ) -> Iterator[Block]:
        """As `results`, but as they are stored."""
        for name, number in {"offset": offset, "limit": limit or 0}.items():
            if number < 0:
                raise ValueError(f"{name} is {number}; it is 0 or more")
        if limit == 0:
            return
        deadline = Deadline(timeout)
        fetcher = Fetcher(self._connection, self.id, deadline, frees=self._frees_as_it_reads)
        index, offset = self._skip_chunks(offset, problems, deadline)
        while stored := self._await_chunk(fetcher, index, deadline, wait=wait):
            if counted(stored.tally, problems) <= offset:
                offset -= counted(stored.tally, problems)
                fetcher.pass_over(index, stored)
                index += 1
                continue
            for block, tally in fetcher.blocks(index, stored, problems):
                size = counted(tally, problems)
                if size > offset:
                    yield writers.select(block, problems=problems, offset=offset, limit=limit)
                    if limit is not None and (limit := limit - (size - offset)) <= 0:
                        return
                offset = max(offset - size, 0)
            index += 1

    def share_done(self, status: Record) -> float | None:
        """From 0 to 1, for progress bars. None if there is no telling."""
        return None if status.state == "receiving" else status.progress

    def cancel(self) -> None:
        """Stop the work. The outcomes so far stay readable."""
        batches.cancel(self._connection.server, self.id)

    def delete(self) -> None:
        """Stop the work and free all that the batch holds in Redis. Files in its folder stay."""
        batches.delete(self._connection.server, self.id)

    def _look(self, deadline: Deadline) -> Record:
        """The status, for one who waits."""
        status = self._connection.patiently(deadline, batches.record, self.id)
        self._check_still_whole(status.state)
        self._remember(status.state, status.scored + status.rejected)
        if not status.ended and not deadline.left:
            raise timed_out(status)
        return status

    def _skip_chunks(self, offset: int, problems: bool, deadline: Deadline) -> tuple[int, int]:
        """The first chunk that the offset may fall in, and what is left of the offset there."""
        index, before = self._bookmarks[problems]
        if before > offset:
            index, before = 0, 0
        while before < offset and not self._frees_as_it_reads:
            tallies = self._connection.patiently(deadline, batches.tallies, self.id, index, _SKIPPED_AT_ONCE)
            page_ends = index + _SKIPPED_AT_ONCE
            for tally in tallies:
                if before + counted(tally, problems) > offset:
                    break
                index, before = index + 1, before + counted(tally, problems)
            if index < page_ends:
                break
        self._bookmarks[problems] = index, before
        return index, offset - before

    def _await_chunk(
        self, fetcher: Fetcher, index: int, deadline: Deadline, *, wait: bool
    ) -> batches.Stored | None:
        """None if there are no more to give."""
        while True:
            self._before_reading(index)
            look = fetcher.look(index, min(deadline.left, LONGEST_BLOCK_SECONDS) if wait else 0)
            self._check_still_whole(look.state)
            self._remember(look.state, look.outcomes)
            if look.chunk:
                return look.chunk
            if look.state == "done" or not wait:
                if look.outcomes < self._promised:
                    raise batches.gone(self.id)
                return None
            if look.state == "cancelled":
                raise BatchCancelledError(f"batch {self.id} was cancelled before it finished")
            status = self._look(deadline)
            if look.state == "failed":
                raise InputError(status.error or f"batch {self.id} failed")
            self._keep_alive(deadline)

    def _remember(self, state: str, outcomes: int) -> None:
        self._was_whole = self._was_whole or state in ("queued", "running", "done")
        self._promised = max(self._promised, outcomes)

    def _check_still_whole(self, state: str) -> None:
        if self._was_whole and state == "receiving":
            raise UnknownBatchError(f"Redis lost the end of batch {self.id}; submit it again")

    # The last two are for a batch whose upload is tied to its reader.

    def _before_reading(self, index: int) -> None:
        pass

    def _keep_alive(self, deadline: Deadline) -> None:
        pass


def timed_out(status: Record) -> WaitTimeoutError:
    progress = f"{status.scored + status.rejected:,} of {status.total:,} jobs are finished"
    return WaitTimeoutError(
        f"timed out waiting for batch {status.id}: {progress if status.workers else NO_WORKERS}"
    )
