"""A small chunk's trip through a worker, ahead of the batches."""

from contextlib import suppress

from dartcrane.chunk import Chunk
from dartcrane.client.batch import LONGEST_BLOCK_SECONDS, timed_out
from dartcrane.client.connection import Connection, Deadline
from dartcrane.errors import DartcraneError, UnknownBatchError
from dartcrane.store import batches, uploads


def score_together(connection: Connection, chunk: Chunk, deadline: Deadline) -> bytes:
    """The chunk's outcomes, as JSON Lines."""
    connection.check(deadline)
    while True:
        batch_id = uploads.new_id()
        try:
            connection.patiently(deadline, uploads.put_single, batch_id, chunk)
            return _collect(connection, batch_id, deadline)
        except UnknownBatchError:
            continue  # Redis lost the jobs, but we still have them
        except BaseException:
            with suppress(DartcraneError):
                batches.delete(connection.server, batch_id)
            raise


def _collect(connection: Connection, batch_id: str, deadline: Deadline) -> bytes:
    while True:
        seconds = min(deadline.left, LONGEST_BLOCK_SECONDS)
        outcomes = connection.patiently(deadline, uploads.collect_single, batch_id, seconds)
        if outcomes is not None:
            return outcomes
        status = connection.patiently(deadline, batches.record, batch_id)
        if not deadline.left and not status.ended:
            raise timed_out(status)
