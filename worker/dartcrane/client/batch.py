"""A batch as its users see it."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import chain, count

from dartcrane.client.connection import Connection, Deadline
from dartcrane.errors import BatchCancelledError, UnknownBatchError, WaitTimeoutError
from dartcrane.store import batches
from dartcrane.store.server import unknown_batch
from dartcrane_schemas import BatchStatus, Outcome

NO_WORKERS = "no worker is alive; start one with `dartcrane worker`"
_ID = re.compile("[0-9a-f]{32}")
_PROBLEM_ENDINGS = (b"}}\n", b'"match":false}\n')  # `error` and `match` are an outcome's last fields
_LONGEST_BLOCK_SECONDS = 0.5  # deleting a batch wakes nobody, so readers look again


class Batch:
    """A handle on any number of jobs. Get one from `Client.submit` or `Client.batch`."""

    _frees_as_it_reads = False

    def __init__(self, connection: Connection, batch_id: str, *, was_whole: bool = False) -> None:
        if not _ID.fullmatch(batch_id):
            raise unknown_batch(batch_id[:64])
        self._connection = connection
        self._was_whole = was_whole
        self.id = batch_id

    def __repr__(self) -> str:
        return f"Batch({self.id!r})"

    def status(self) -> BatchStatus:
        return batches.status(self._connection.server, self.id)

    def wait(self, timeout: float | None = None) -> BatchStatus:
        """Block until the batch is done or cancelled. Raises `WaitTimeoutError` after `timeout` seconds."""
        deadline = Deadline(timeout)
        while not (status := self._connection.patiently(deadline, batches.status, self.id)).ended:
            self._check_still_whole(status.state)
            if not deadline.left:
                raise self._timed_out(status)
            self._connection.patiently(
                deadline, batches.await_change, self.id, min(deadline.left, _LONGEST_BLOCK_SECONDS)
            )
        return status

    def results(
        self, *, wait: bool = True, offset: int = 0, problems: bool = False, timeout: float | None = None
    ) -> Iterator[Outcome]:
        """The outcomes in input order, as they arrive or, without `wait`, those that are ready.

        `problems` keeps only errors and mismatches, and `offset` skips the first of what would be
        given. A wait ends with `WaitTimeoutError` once `timeout` seconds have passed in all, and
        with `BatchCancelledError` after the last outcome of a cancelled batch.
        """
        Outcome.model_rebuild()
        blocks = self.json_lines(wait=wait, offset=offset, problems=problems, timeout=timeout)
        return map(Outcome.__pydantic_validator__.validate_json, chain.from_iterable(map(BytesIO, blocks)))

    def json_lines(
        self, *, wait: bool = True, offset: int = 0, problems: bool = False, timeout: float | None = None
    ) -> Iterator[bytes]:
        """As `results`, but in blocks of whole lines of JSON, which is much faster to write to a file."""
        if offset < 0:
            raise ValueError(f"offset is {offset}; it is 0 or more")
        deadline = Deadline(timeout)
        for index in count():
            piece = self._read(index, deadline, wait=wait, with_lines=not (offset or problems))
            if piece is None:
                return
            size = piece.tally["rejected"] + piece.tally["mismatched" if problems else "scored"]
            if size > offset:
                whole = piece if piece.packed else self._read(index, deadline, wait=wait, with_lines=True)
                assert whole is not None
                yield _select(whole.lines(), offset, problems)
            offset = max(offset - size, 0)

    def estimated_total(self, status: BatchStatus) -> int | None:
        """How many jobs there will be in the end, for progress bars. None if there is no telling."""
        return None if status.state == "receiving" else status.total

    def cancel(self) -> None:
        """Stop the work. The outcomes so far stay readable."""
        batches.cancel(self._connection.server, self.id)

    def delete(self) -> None:
        """Stop the work and free all that the batch holds in Redis."""
        batches.delete(self._connection.server, self.id)

    def _read(self, index: int, deadline: Deadline, *, wait: bool, with_lines: bool) -> batches.Piece | None:
        """A chunk's outcomes, or None if there are no more to give."""
        while True:
            self._before_reading(index)
            state, piece = self._connection.patiently(
                deadline,
                batches.read,
                self.id,
                index,
                wait_seconds=min(deadline.left, _LONGEST_BLOCK_SECONDS) if wait else 0,
                with_lines=with_lines,
                release=self._frees_as_it_reads,
            )
            self._check_still_whole(state)
            if piece or state == "done" or not wait:
                return piece
            if state == "cancelled":
                raise BatchCancelledError(f"batch {self.id} was cancelled before it finished")
            if not deadline.left:
                raise self._timed_out(self.status())
            self._keep_alive(deadline)

    def _check_still_whole(self, state: str) -> None:
        if self._was_whole and state == "receiving":
            raise UnknownBatchError(f"Redis lost the end of batch {self.id}; submit it again")

    def _keep_alive(self, deadline: Deadline) -> None:
        self._connection.patiently(deadline, batches.status, self.id)

    def _before_reading(self, index: int) -> None:
        """For a batch whose upload is tied to its reader."""

    def _timed_out(self, status: BatchStatus) -> WaitTimeoutError:
        progress = f"{status.scored + status.rejected:,} of {status.total:,} jobs are finished"
        return WaitTimeoutError(
            f"timed out waiting for batch {self.id}: {progress if status.workers else NO_WORKERS}"
        )


def _select(lines: bytes, offset: int, problems: bool) -> bytes:
    if not (offset or problems):
        return lines
    wanted = [line for line in BytesIO(lines) if not problems or line.endswith(_PROBLEM_ENDINGS)]
    return b"".join(wanted[offset:])
