"""A task's message, as the worker's main process follows it."""

import logging
from typing import Any

from celery.worker import request

log = logging.getLogger(__name__)


class Request(request.Request):
    def on_failure(self, *arguments: Any, **options: Any) -> None:
        try:
            super().on_failure(*arguments, **options)
        except MemoryError as error:  # Celery raises a pool process's again here, which would end the worker
            log.error("task %s ran out of memory", self.name)
            self.task.backend.mark_as_failure(
                self.id, error, request=self._context, store_result=self.store_errors
            )
            self.acknowledge()
