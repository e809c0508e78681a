"""A batch that is read while it is uploaded, so that Redis only ever holds a few chunks of it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from threading import Condition, Event, Thread

from dartcrane.chunk import Chunk
from dartcrane.client.batch import Batch
from dartcrane.client.connection import Connection, Deadline
from dartcrane.client.sources import Sources
from dartcrane.client.upload import Upload
from dartcrane.errors import DartcraneError, InputError
from dartcrane.storage.spans import InPlace
from dartcrane.store import batches
from dartcrane.store.record import Record

AHEAD_A_PROCESS = 6  # chunks that are sent beyond the one being read
RENEW_SECONDS = 300.0


class StreamedBatch(Batch):
    """Its outcomes can be read once."""

    _frees_as_it_reads = True

    def __init__(self, connection: Connection, upload: Upload, sources: Sources) -> None:
        super().__init__(connection, upload.batch_id)
        self._upload = upload
        self._sources = sources
        self._turn = Condition()
        self._reading = -1  # the chunk that the reader has reached
        self._closed = Event()
        self._failure: BaseException | None = None
        # A daemon, since it may be stuck reading a pipe when the program ends.
        self._uploader = Thread(target=self._send, daemon=True)
        self._uploader.start()
        Thread(target=self._renew, daemon=True).start()

    def last_record(self, timeout: float | None = None) -> Record:
        status = self._connection.patiently(Deadline(timeout), batches.record, self.id)
        if self._reading < 0 or status.state == "receiving":
            raise DartcraneError("a stream moves only as it is read; read its results before waiting")
        return status if status.ended else super().last_record(timeout)

    def share_done(self, status: Record) -> float | None:
        sent = self._sources.share_sent
        if status.state == "receiving" and sent is not None:
            return sent * (status.progress or 0)
        return super().share_done(status)

    def close(self) -> None:
        with self._turn:
            self._closed.set()
            self._turn.notify()
        self._upload.discard(unless_whole=False)
        self._uploader.join(0.2)

    def _send(self) -> None:
        try:
            with self._sources as sources:  # another thread's close would wait for a read to end
                opened = self._upload.opened
                chunks = sources.chunks(opened.chunk_bytes, opened.processes, streamed=True)
                self._upload.send_all(self._paced(chunks))
        except BaseException as failure:
            self._failure = failure

    def _renew(self) -> None:
        """However slow its reader, a stream expires only once this process is gone."""
        while not self._closed.wait(RENEW_SECONDS):
            with suppress(DartcraneError):  # the reader meets it too
                self._upload.hold(Deadline(0))

    def _paced(self, chunks: Iterable[Chunk | InPlace]) -> Iterator[Chunk | InPlace]:
        for chunk in chunks:
            with self._turn:
                self._turn.wait_for(lambda: self._closed.is_set() or not self._is_far_ahead())
            if self._closed.is_set():
                raise DartcraneError("the stream was closed")
            yield chunk

    def _is_far_ahead(self) -> bool:
        return self._upload.sent - self._reading > AHEAD_A_PROCESS * max(self._upload.processes, 1)

    def _before_reading(self, index: int) -> None:
        if index < self._reading:
            raise DartcraneError("a stream's results can be read only once; `submit` keeps them")
        with self._turn:
            self._reading = index
            self._turn.notify()
        # The jobs before a fault in the input still get their outcomes.
        if self._failure and (index >= self._upload.sent or not isinstance(self._failure, InputError)):
            raise self._failure

    def _keep_alive(self, deadline: Deadline) -> None:
        self._upload.hold(deadline)
