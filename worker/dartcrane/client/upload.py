"""Sends a batch's chunks to the store, as fast as Redis has room for them."""

import time
from collections.abc import Iterable
from contextlib import suppress

from dartcrane.chunk import Chunk
from dartcrane.client.connection import NO_ROOM_SECONDS, Connection, Deadline
from dartcrane.errors import DartcraneError, RedisFullError, WaitTimeoutError
from dartcrane.store import batches, service, uploads
from dartcrane.store.server import Server

# The share of `maxmemory` past which an upload waits. A Redis at its limit drops Celery's messages.
# A stream frees its room as it goes, so it may use what stored batches must leave.
CEILINGS = {"stored": 0.6, "streamed": 0.8}
FREED_BYTES = 1 << 18  # a smaller fall in memory is only connections and single jobs coming and going


class Upload:
    def __init__(
        self, connection: Connection, kind: uploads.Kind, key: str | None, deadline: Deadline
    ) -> None:
        self._connection, self._ceiling, self._deadline = connection, CEILINGS[kind], deadline
        self._keyed = key is not None
        self._sealed = False
        self.sent = 0
        self.window = 1
        connection.check(deadline)
        sizes = connection.settings.retention_seconds, connection.settings.chunk_bytes
        new_id = uploads.new_id()
        self.batch_id, self.chunk_bytes, self._stored_before = connection.patiently(
            deadline, uploads.open_batch, new_id, kind, *sizes, key
        )
        self.is_new = self.batch_id == new_id

    def send_all(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            if not self._deadline.left:
                raise WaitTimeoutError(f"the upload of batch {self.batch_id} did not finish in time")
            if self.sent >= self._stored_before:  # the others are only compared
                self._wait_for_room(len(chunk.data))
            to_publish, self.window = self._connection.patiently(
                self._deadline, uploads.append, self.batch_id, self.sent, chunk, keyed=self._keyed
            )
            self.sent += 1
            self._connection.publish(self.batch_id, to_publish)
        self._connection.patiently(self._deadline, uploads.seal, self.batch_id, self.sent)
        self._sealed = True

    def hold(self, deadline: Deadline, *, for_room: bool = False) -> None:
        self._connection.patiently(
            deadline, uploads.hold, self.batch_id, self.sent, sealed=self._sealed, for_room=for_room
        )

    def discard(self, *, unless_whole: bool) -> None:
        with suppress(DartcraneError):  # if Redis is gone, the batch expires by itself
            batches.delete(self._connection.server, self.batch_id, unless_whole=unless_whole)

    def _wait_for_room(self, size: int) -> None:
        """Wait for as long as workers are making room, and a little longer."""
        server, peak, hope = self._connection.server, 0, Deadline(NO_ROOM_SECONDS)
        while True:
            prompt = Deadline(1)
            used, limit = self._connection.patiently(self._deadline, Server.memory)
            if limit is None or used + size <= limit * self._ceiling:
                return
            self.hold(self._deadline, for_room=True)
            # After an outage the workers get their time anew, since they could free nothing meanwhile.
            if (peak := max(peak, used)) - used > FREED_BYTES or not prompt.left:
                peak, hope = used, Deadline(NO_ROOM_SECONDS)
            if not (hope.left and self._deadline.left):
                unattended = service.backlog_chunks(server) and not service.live_workers(server)
                remedy = "start a worker" if unattended else "delete finished batches, stream with `score`"
                raise RedisFullError(
                    f"Redis has no room for the batch: it uses {used >> 20} of {limit >> 20} MiB, and "
                    f"uploads stop at {self._ceiling:.0%}; {remedy} or raise maxmemory"
                )
            time.sleep(0.02)
