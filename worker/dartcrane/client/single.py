"""A small chunk's trip through a worker, ahead of the batches."""

from contextlib import suppress

from dartcrane.chunk import Chunk
from dartcrane.client.batch import Batch
from dartcrane.client.connection import Connection, Deadline
from dartcrane.errors import DartcraneError, UnknownBatchError
from dartcrane.store import uploads


def score_together(connection: Connection, chunk: Chunk, deadline: Deadline) -> bytes:
    """The chunk's outcomes, as JSON Lines."""
    connection.check(deadline)
    while True:
        batch = Batch(connection, uploads.new_id())
        to_publish = connection.patiently(deadline, uploads.put_single, batch.id, chunk)
        try:
            connection.publish(batch.id, to_publish)
            return next(batch.json_lines(timeout=deadline.left))
        except UnknownBatchError:
            continue  # Redis lost the jobs, but we still have them
        finally:
            with suppress(DartcraneError):
                batch.delete()
