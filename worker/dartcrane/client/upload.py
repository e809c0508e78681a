"""Sends a batch's chunks to the store, as fast as Redis has room for them."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from dartcrane.chunk import Chunk
from dartcrane.client.connection import NO_ROOM_SECONDS, Connection, Deadline
from dartcrane.errors import DartcraneError, RedisFullError, WaitTimeoutError
from dartcrane.storage.spans import InPlace
from dartcrane.store import batches, service, uploads
from dartcrane.store.server import Server
from dartcrane.store.uploads import Entry

# The share of Redis's memory past which an upload waits. A Redis at its limit drops Celery's messages.
# A stream frees its room as it goes, so it may use what stored batches must leave.
CEILINGS = {"stored": 0.6, "streamed": 0.8}
FREED_BYTES = 1 << 18  # a smaller fall in memory is only connections and single jobs coming and going
SMALL_BYTES = 1 << 18  # a batch of no more goes before the others
_HEADS_AT_ONCE = 100


class Upload:
    def __init__(self, connection: Connection, batch: uploads.NewBatch, deadline: Deadline) -> None:
        self._connection, self._batch, self._deadline = connection, batch, deadline
        self._sealed = False
        self.sent = 0
        connection.check(deadline)
        self.opened = connection.patiently(deadline, uploads.open_batch, batch)
        self.batch_id, self.processes = self.opened.id, self.opened.processes
        self.is_new = self.batch_id == batch.id

    def send_all(self, chunks: Iterable[Chunk | InPlace]) -> None:
        with suppress(uploads.AlreadyFailedError):
            self._send_and_seal(chunks)

    def _send_and_seal(self, chunks: Iterable[Chunk | InPlace]) -> None:
        size = 0
        for entries in self._pages(map(self._as_entry, chunks)):
            if not self._deadline.left:
                raise WaitTimeoutError(f"the upload of batch {self.batch_id} did not finish in time")
            uploaded = sum(len(entry.rows or b"") for entry in entries)
            if self.sent + len(entries) > self.opened.chunks:  # the others are only compared
                self._wait_for_room(uploaded)
            self.processes = self._connection.patiently(
                self._deadline, uploads.append, self.batch_id, self.sent, entries
            )
            self.sent += len(entries)
            size += uploaded + sum(entry.bytes_in_place for entry in entries)
        self._connection.patiently(
            self._deadline, uploads.seal, self.batch_id, self.sent, is_small=size <= SMALL_BYTES
        )
        self._sealed = True

    def await_replica(self) -> None:
        if self._connection.patiently(self._deadline, Server.await_replica):
            # After a failover, the server that answered may not be the one that had the batch.
            self.hold(self._deadline)

    def hold(self, deadline: Deadline, *, for_room: bool = False) -> None:
        self._connection.patiently(
            deadline, uploads.hold, self.batch_id, self.sent, sealed=self._sealed, for_room=for_room
        )

    def discard(self, *, unless_whole: bool) -> None:
        with suppress(DartcraneError):  # if Redis is gone, the batch expires by itself
            batches.delete(self._connection.server, self.batch_id, unless_whole=unless_whole)

    def _as_entry(self, chunk: Chunk | InPlace) -> Entry:
        is_keyed = self._batch.key is not None
        if isinstance(chunk, InPlace):
            head = msgspec.json.encode(chunk)
            return Entry(head, bytes_in_place=chunk.size, digest=sha256(head).digest() if is_keyed else b"")
        digest = _digest(chunk) if is_keyed else b""
        return Entry(msgspec.json.encode(chunk.head), chunk.data, chunk.head.lines, digest=digest)

    def _pages(self, entries: Iterable[Entry]) -> Iterator[list[Entry]]:
        """Rows go a chunk at a time, and so does all of a stream. Heads alone share a trip."""
        page: list[Entry] = []
        for entry in entries:
            goes_alone = entry.rows is not None or self._batch.kind == "streamed"
            if page and (goes_alone or len(page) == _HEADS_AT_ONCE):
                yield page
                page = []
            if goes_alone:
                yield [entry]
            else:
                page.append(entry)
        if page:
            yield page

    def _wait_for_room(self, size: int) -> None:
        """Wait for as long as workers are making room, and a little longer."""
        peak, patience = 0, Deadline(NO_ROOM_SECONDS)
        while True:
            answer_due = Deadline(1)
            used, limit = self._connection.patiently(self._deadline, Server.memory)
            if limit is None or used + size <= limit * CEILINGS[self._batch.kind]:
                return
            self.hold(self._deadline, for_room=True)
            peak = max(peak, used)
            # After an outage the workers get their time anew, since they could free nothing meanwhile.
            if peak - used > FREED_BYTES or not answer_due.left:
                peak, patience = used, Deadline(NO_ROOM_SECONDS)
            if not patience.left or not self._deadline.left:
                raise self._no_room(used, limit)
            time.sleep(0.02)

    def _no_room(self, used: int, limit: int) -> RedisFullError:
        status = service.status(self._connection.server, with_batches=False)
        remedy = "delete finished batches, stream with `score`"
        if status.backlog_chunks and not status.worker_count:
            remedy = "start a worker"
        return RedisFullError(
            f"Redis has no room for the batch: it uses {used >> 20} of {limit >> 20} MiB, and "
            f"uploads stop at {CEILINGS[self._batch.kind]:.0%}; {remedy} or raise maxmemory"
        )


def _digest(chunk: Chunk) -> bytes:
    """Of the rows and how they are read. Stored keys hold such digests, so its input may never change."""
    from dartcrane.formats.fields import ANSWER

    head = chunk.head
    places = {"expected" if field == ANSWER else field: place for field, place in head.layout.columns.items()}
    layout = replace(head.layout, columns=places, names=head.layout.names if head.keep else [])
    described = {"layout": layout, "first_row": head.first_row, "lines": head.lines, "relaxed": head.relaxed}
    chosen = {"keep": head.keep, "columns": head.columns, "file": head.file}
    described.update({name: value for name, value in chosen.items() if value})
    digest = sha256(msgspec.json.encode(described))
    digest.update(chunk.data)
    return digest.digest()
