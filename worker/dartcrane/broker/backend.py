"""Celery's Redis result backend, which holds the outcomes of `dartcrane.score`."""

from typing import Any

from celery.backends.redis import RedisBackend


class Backend(RedisBackend):
    """Connects as the store does. Celery's own reading of a URL differs on sockets and certificates."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.connparams = dict(self.app.server.options)
