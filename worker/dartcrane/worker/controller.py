"""Celery's worker, with a name of its own and one process more than was asked for."""

import os
import socket
from typing import Any

from celery.apps import worker
from celery.utils.nodenames import default_nodename


def worker_name(process_id: int) -> str:
    """What the store and `dartcrane status` call the worker whose main process this is."""
    return f"{socket.gethostname()}:{process_id}"


class Worker(worker.Worker):
    concurrency: int

    def __init__(self, hostname: str | None = None, **options: Any) -> None:
        if hostname in (None, default_nodename(None)):  # `celery@HOST`, like every other worker here
            hostname = f"dartcrane-{os.getpid()}@{socket.gethostname()}"
        super().__init__(hostname=hostname, **options)

    def on_init_blueprint(self) -> None:
        """Runs once Celery has counted the cores, and before it makes the pool."""
        self.concurrency += 1  # batches never get this one, so single jobs need not wait for them
        super().on_init_blueprint()
