"""The blocking client."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Self, Unpack

from dartcrane.chunk import Output
from dartcrane.client.batch import Batch
from dartcrane.client.connection import Connection, Deadline
from dartcrane.client.destination import check_empty, stored_output
from dartcrane.client.gatherer import Gatherer
from dartcrane.client.listing import Place
from dartcrane.client.sources import Given, Sources, as_text
from dartcrane.client.stream import StreamedBatch
from dartcrane.client.upload import Upload
from dartcrane.errors import InputError, OutputError, RedisFullError
from dartcrane.formats.options import ReadOptions
from dartcrane.formats.output.names import OutputFormat
from dartcrane.settings import load_settings
from dartcrane.storage.roots import Roots, resolved
from dartcrane.store import fleet, service, uploads

if TYPE_CHECKING:
    from dartcrane.formats.objects import JobLike
    from dartcrane_schemas import Outcome, ServiceStatus

LONGEST_NAME = 200

log = logging.getLogger(__name__)


class Client:
    """A connection to the service. Threads can share one.

    With no URL it uses `DARTCRANE_REDIS_URL`, or else Redis on localhost. `outage_seconds` overrules
    the setting of that name, and `storage` adds roots to those of `DARTCRANE_STORAGE`.
    """

    def __init__(
        self,
        redis_url: str | None = None,
        *,
        outage_seconds: float | None = None,
        storage: Sequence[Place] = (),
    ) -> None:
        self._connection = Connection(load_settings(redis_url=redis_url, outage_seconds=outage_seconds))
        self._roots = Roots.from_setting(self._connection.settings.storage, storage)
        self._gatherer = Gatherer(self._connection)

    @classmethod
    @contextmanager
    def private(cls, storage: Sequence[Place] = ()) -> Iterator[Self]:
        """A client of a Redis and worker of its own, which last as long as the block."""
        from dartcrane.client.private import private_stack

        roots = Roots.from_setting(load_settings().storage, storage)
        with private_stack(list(roots)) as url, cls(url, outage_seconds=0, storage=storage) as client:
            yield client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._gatherer.close()
        self._connection.close()

    def score(self, job: JobLike | bytes, *, relaxed: bool = False, timeout: float | None = 60) -> Outcome:
        """One job's outcome, through a worker. A bad job gives an outcome with an `error`."""
        from dartcrane.formats.objects import single_chunk
        from dartcrane_schemas import Outcome

        return Outcome.model_validate_json(self._gatherer.score(single_chunk(job, relaxed=relaxed), timeout))

    def submit(
        self,
        jobs: Given,
        *,
        key: str | None = None,
        name: str | None = None,
        to: Place | None = None,
        output_format: OutputFormat | None = None,
        timeout: float | None = None,
        only_in_place: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Batch:
        """Store the jobs as a batch, and return as soon as the last is safely in Redis.

        `jobs` is a path, a folder, a storage URL or a list of them, a binary file, a table, or an iterable
        of dicts or models. The same `key` with the same content gives the same batch, and completes its
        upload if that was cut short. With `to`, workers write the outcomes to that folder.
        """
        if key == "":  # more likely an unset variable than a name
            raise InputError("the key is empty; give one, or leave it out")
        folder = None if to is None else resolved(str(to))
        with Sources(jobs, options, self._roots, to=folder, only_in_place=only_in_place) as sources:
            output = stored_output(sources, options, self._roots, folder, output_format)
            batch = self._new_batch("stored", output, name, sources)._replace(key=key)
            upload = Upload(self._connection, batch, Deadline(timeout))
            is_unchecked = upload.is_new and folder is not None  # if kept, its key would skip the check
            try:
                if folder is not None and is_unchecked:
                    check_empty(folder, self._roots)
                    is_unchecked = False
                opened = upload.opened
                upload.send_all(sources.chunks(opened.chunk_bytes, opened.processes, streamed=False))
                upload.await_replica()
            except BaseException as failure:
                # With a key, what was sent is kept if sending it again can complete it.
                is_hopeless = isinstance(failure, InputError | OutputError | RedisFullError)
                if key is None or is_unchecked or (upload.is_new and is_hopeless):
                    upload.discard(unless_whole=key is not None)
                raise
        log.info("accepted %s", fleet.label(upload.batch_id, batch.name))
        return Batch(self._connection, upload.batch_id, was_whole=True)

    @contextmanager
    def stream(
        self,
        jobs: Given,
        *,
        name: str | None = None,
        output_format: OutputFormat | None = None,
        **options: Unpack[ReadOptions],
    ) -> Iterator[Batch]:
        """A batch that is uploaded as its outcomes are read, and deleted when the block ends.

        Redis holds only a few chunks at a time, so the input can be larger than its memory. Naming the
        `output_format` in which the outcomes will be read saves converting them.
        """
        import dartcrane_schemas  # noqa: F401  (before the uploader and the reader can race to load it)

        with ExitStack() as unless_started:
            sources = unless_started.enter_context(Sources(jobs, options, self._roots))
            output = stored_output(sources, options, self._roots, None, output_format)
            upload = Upload(
                self._connection, self._new_batch("streamed", output, name, sources), Deadline(None)
            )
            unless_started.pop_all()
        with closing(StreamedBatch(self._connection, upload, sources)) as batch:
            yield batch

    def batch(self, batch_id: str) -> Batch:
        """The batch of this id, whichever process submitted it."""
        return Batch(self._connection, batch_id)

    def status(self) -> ServiceStatus:
        """The whole service: batches, backlog, workers and Redis's memory."""
        return service.status(self._connection.server)

    def _new_batch(
        self, kind: uploads.Kind, output: Output, name: str | None, sources: Sources
    ) -> uploads.NewBatch:
        if name is not None and len(name) > LONGEST_NAME:
            raise InputError(f"the name has {len(name):,} characters; a name has {LONGEST_NAME} at most")
        label = as_text(name or sources.name or "")[:LONGEST_NAME]
        settings = self._connection.settings
        return uploads.NewBatch(
            uploads.new_id(), kind, settings.retention_seconds, settings.chunk_bytes, output, label or None
        )
