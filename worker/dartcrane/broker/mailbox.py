"""The mailbox that all Celery apps on a database share, where producers ask after their tasks.

Commands that change a worker are taken only from our own mailbox: `celery -A dartcrane.app control`.
"""

from typing import Any

from celery import bootsteps
from celery.worker import control, pidbox, state
from kombu.pidbox import Mailbox
from kombu.utils.functional import maybe_list

_QUESTIONS = ("ping", "stats", "conf", "registered", "active_queues")
_QUESTIONS_ON_TASKS = ("active", "reserved", "scheduled", "revoked", "query_task")


def _revoke(panel: Any, task_id: str | list[str], **options: Any) -> Any:
    """Celery's own would also record another app's task as revoked, though it may be running."""
    task_ids = maybe_list(task_id) or []
    state.revoked.update(task_ids)  # any that are ours and still queued are recorded when they arrive
    return control.revoke(panel, [held for held in task_ids if held in state.requests], **options)


_HANDLERS = {name: control.Panel.data[name] for name in _QUESTIONS + _QUESTIONS_ON_TASKS} | {
    "revoke": _revoke
}


class _SharedPidbox(pidbox.Pidbox):
    node: Any

    def __init__(self, consumer: Any) -> None:
        super().__init__(consumer)
        own = self.node.mailbox
        shared = Mailbox(
            "celery", type="fanout", accept=own.accept, serializer="json", queue_expires=own.queue_expires
        )
        self.node = shared.Node(self.node.hostname, state=self.node.state, handlers=_HANDLERS)

    def on_message(self, body: Any, message: Any) -> None:
        if body.get("method") in _HANDLERS:
            super().on_message(body, message)


class SharedMailbox(bootsteps.StartStopStep):
    requires = ("celery.worker.consumer.tasks:Tasks",)

    def create(self, parent: Any) -> None:
        self._box = _SharedPidbox(parent)

    def start(self, parent: Any) -> None:
        self._box.start(parent)

    def stop(self, parent: Any) -> None:
        self._box.stop(parent)
