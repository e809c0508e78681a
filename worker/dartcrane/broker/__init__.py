"""Celery as dartcrane sets it up. Each override says what Celery or kombu would do without it."""

import sys
from functools import cached_property
from typing import Any

from celery import Celery
from kombu import Exchange, Queue
from kombu.utils.imports import symbol_by_name

from dartcrane.broker.transport import BrokerConnection, TransportOptions
from dartcrane.settings import Settings
from dartcrane.store.server import Server

PLAIN_QUEUE = "dartcrane"
_A_YEAR = 365 * 24 * 3600


class App(Celery):
    """Its broker and result backend are the store's Redis. As settings, `CELERY_*` variables would win."""

    backend_cls = "dartcrane.broker.backend:Backend"

    def __init__(self, settings: Settings, server: Server) -> None:
        super().__init__("dartcrane", set_as_current=False, fixups=[])
        self.dartcrane_settings = settings
        self.server = server
        self.conf.update(
            accept_content=["json"],
            # The default queue stays `celery`: we never read it, but producers' callbacks go there.
            task_queues=[Queue(PLAIN_QUEUE, Exchange(PLAIN_QUEUE), PLAIN_QUEUE)],
            task_routes={"dartcrane.*": {"queue": PLAIN_QUEUE}},
            task_acks_late=True,
            task_reject_on_worker_lost=True,
            control_exchange="dartcrane",  # another app's `shutdown` or `add_consumer` is not for us
            broker_channel_error_retry=True,  # an error reply would end the worker
            broker_transport_options={
                # With kombu's names, our short timeout would run other apps' slow and delayed tasks again.
                "unacked_key": "dartcrane.unacked",
                "unacked_index_key": "dartcrane.unacked_index",
                "visibility_timeout": 5,
                "unacked_restore_interval": _A_YEAR,  # the pulse does it, in one worker of the fleet
            },
            result_expires=settings.retention_seconds,
            result_backend_always_retry=True,
            result_backend_max_sleep_between_retries_ms=1000,
            result_backend_transport_options={"additional_connection_errors": ["redis.ResponseError"]},
            worker_consumer="dartcrane.worker.consumer:Consumer",
            worker_concurrency="auto",  # honours a container's CPU limit
            worker_prefetch_multiplier=2,  # one plain task in hand and one ready
            worker_enable_prefetch_count_reduction=False,
            worker_lost_wait=0.5,
            worker_proc_alive_timeout=60,  # a spawned process may have to compile the solvers
            worker_redirect_stdouts=False,
            worker_pool_start_method="spawn" if sys.platform == "darwin" else "fork",
        )

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        where = self.server.options  # only for Celery's banner and Flower to show
        return BrokerConnection(
            hostname=where.get("host", self.server.address),
            port=where.get("port"),
            virtual_host=str(where["db"]),
            transport="redis",
            transport_options=TransportOptions(self.conf.broker_transport_options, self.server),
        )

    connection_for_write = connection_for_read

    @cached_property
    def Worker(self) -> Any:  # noqa: N802 (Celery's name, which its own command looks up too)
        return self.subclass_with_self("dartcrane.worker.controller:Worker")

    def __reduce__(self) -> tuple[Any, ...]:
        # For a spawned pool process, Celery would build the app again with its own arguments.
        return symbol_by_name, ("dartcrane.app:app",)
