"""The service as Python programs see it. The command line and the gateway are thin layers over this."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Self, Unpack

from dartcrane.client.batch import Batch
from dartcrane.client.connection import Connection, Deadline
from dartcrane.client.stream import StreamedBatch
from dartcrane.client.upload import Upload
from dartcrane.errors import DartcraneError, InputError, RedisFullError, UnknownBatchError
from dartcrane.formats.objects import JobLike, single_chunk
from dartcrane.formats.source import Jobs, ReadOptions, Source
from dartcrane.settings import load_settings
from dartcrane.store import service, uploads
from dartcrane_schemas import Outcome, ServiceStatus


class Client:
    """A connection to the service. Threads can share one.

    With no URL it uses `DARTCRANE_REDIS_URL`, or else Redis on localhost. `outage_seconds` overrules
    the setting of that name.
    """

    def __init__(self, redis_url: str | None = None, *, outage_seconds: float | None = None) -> None:
        self._connection = Connection(load_settings(redis_url=redis_url, outage_seconds=outage_seconds))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def score(self, job: JobLike | bytes, *, relaxed: bool = False, timeout: float | None = 60) -> Outcome:
        """One job's outcome, through a worker. A bad job gives an outcome with an `error`."""
        chunk, deadline = single_chunk(job, relaxed=relaxed), Deadline(timeout)
        self._connection.check(deadline)
        while True:
            batch = Batch(self._connection, uploads.new_id())
            to_publish = self._connection.patiently(deadline, uploads.put_single, batch.id, chunk)
            try:
                self._connection.publish(batch.id, to_publish)
                return next(batch.results(timeout=deadline.left))
            except UnknownBatchError:
                continue  # Redis lost the job, but we still have it
            finally:
                with suppress(DartcraneError):
                    batch.delete()

    def submit(
        self,
        jobs: Jobs,
        *,
        key: str | None = None,
        timeout: float | None = None,
        **options: Unpack[ReadOptions],
    ) -> Batch:
        """Store the jobs as a batch, and return as soon as the last is safely in Redis.

        `jobs` is a path, a binary file, or an iterable of dicts or models. The same `key` with the
        same content gives the same batch, and completes its upload if that was cut short.
        """
        if key == "":  # more likely an unset variable than a name
            raise InputError("the key is empty; give the batch a name, or leave the key out")
        with Source(jobs, options) as source:
            upload = Upload(self._connection, "stored", key, Deadline(timeout))
            try:
                upload.send_all(source.chunks(upload.chunk_bytes, live=False))
            except BaseException as failure:
                # With a key, what was sent is kept if sending it again can complete it.
                if key is None or (upload.is_new and isinstance(failure, InputError | RedisFullError)):
                    upload.discard(unless_whole=key is not None)
                raise
        return Batch(self._connection, upload.batch_id, was_whole=True)

    @contextmanager
    def stream(self, jobs: Jobs, **options: Unpack[ReadOptions]) -> Iterator[Batch]:
        """A batch that is uploaded as its outcomes are read, and deleted when the block ends.

        Redis holds only a few chunks at a time, so the input can be larger than its memory.
        """
        source = Source(jobs, options)
        with ExitStack() as unless_started:
            unless_started.enter_context(source)
            upload = Upload(self._connection, "streamed", None, Deadline(None))
            unless_started.pop_all()
        with closing(StreamedBatch(self._connection, upload, source)) as batch:
            yield batch

    def batch(self, batch_id: str) -> Batch:
        """The batch of this id, whichever process submitted it."""
        return Batch(self._connection, batch_id)

    def status(self) -> ServiceStatus:
        """The whole service: batches, backlog, workers and Redis's memory."""
        return service.status(self._connection.server)
