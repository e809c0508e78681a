"""Celery as dartcrane sets it up, for producers and workers alike."""

import logging
import sys
from collections.abc import Iterable
from functools import cached_property
from threading import Lock
from types import SimpleNamespace
from typing import Any

from celery import Celery
from kombu import Producer, Queue
from kombu.exceptions import KombuError
from redis import RedisError

from dartcrane.broker.transport import Transport
from dartcrane.chunk import FORMAT_VERSION
from dartcrane.settings import Settings
from dartcrane.store.address import address
from dartcrane.store.keys import CHUNK_QUEUE
from dartcrane.store.server import Server

JOB_TASK = "dartcrane.score"
CHUNK_TASK = "dartcrane.score_chunk"

log = logging.getLogger(__name__)


class App(Celery):
    """Its broker and result backend are the store's Redis, whatever `CELERY_*` variables say."""

    backend_cls = "dartcrane.broker.backend:Backend"

    def __init__(self, settings: Settings, server: Server) -> None:
        super().__init__("dartcrane", set_as_current=False, fixups=[])
        self.dartcrane_settings = settings
        self.server = server
        self._publishing = Lock()
        self.conf.update(
            accept_content=["json"],
            task_queues=[Queue("celery"), Queue(CHUNK_QUEUE)],
            task_acks_late=True,
            task_reject_on_worker_lost=True,
            broker_channel_error_retry=True,
            result_expires=settings.retention_seconds,
            result_backend_always_retry=True,
            result_backend_max_sleep_between_retries_ms=1000,
            result_backend_transport_options={"additional_connection_errors": ["redis.ResponseError"]},
            worker_consumer="dartcrane.worker.consumer:Consumer",
            worker_concurrency="auto",  # honours a container's CPU limit
            worker_prefetch_multiplier=2,  # as the store's window: one chunk in hand and one ready
            worker_enable_prefetch_count_reduction=False,
            worker_enable_remote_control=False,  # its connection can end a worker when Redis restarts
            worker_lost_wait=0.5,
            worker_proc_alive_timeout=30,
            worker_redirect_stdouts=False,
            worker_pool_start_method="spawn" if sys.platform == "darwin" else "fork",
        )

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        transport_options = {
            "server": self.server,
            "health_check_interval": 2,  # a pop that is not answered by then means a dead link
            "priority_steps": [0],
            # These four bring back a dead worker's `dartcrane.score` messages in seconds, not in an hour.
            "visibility_timeout": 5,
            "unacked_restore_interval": 1,
            "unacked_restore_throttle": 1,
            "unacked_mutex_expire": 5,
        }
        return self.amqp.Connection(
            address(self.server.options), transport=Transport, transport_options=transport_options
        )

    connection_for_write = connection_for_read

    def publish(self, batch_id: str, chunks: Iterable[int]) -> None:
        """Tell the workers of stored chunks. A failure only delays them: workers look for overdue ones."""
        try:
            for index in chunks:
                with self._publishing:
                    self.send_task(
                        CHUNK_TASK,
                        (FORMAT_VERSION, batch_id, index),
                        queue=CHUNK_QUEUE,
                        producer=self._producer,
                        ignore_result=True,
                        result_cls=lambda _: SimpleNamespace(),  # a real one would load the backend
                        add_to_parent=False,
                        retry=False,
                        declare=[],
                    )
        except (KombuError, RedisError, OSError) as error:
            log.info("could not publish a chunk of batch %s: %s", batch_id, error)

    def close(self) -> None:
        if producer := self.__dict__.pop("_producer", None):
            producer.channel.close()
        super().close()

    @cached_property
    def _producer(self) -> Any:
        connection = self.connection_for_write()
        return Producer(connection.channel(), auto_declare=False)
