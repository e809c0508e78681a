"""How a worker's main process connects, and which queues it takes."""

import logging
import time
import warnings
from typing import Any

from celery import bootsteps
from celery.exceptions import CPendingDeprecationWarning, WorkerShutdown
from celery.worker import consumer, state
from kombu import Queue
from kombu.common import ignore_errors

from dartcrane.broker.mailbox import SharedMailbox
from dartcrane.errors import RedisUnavailableError, RedisUnsuitableError
from dartcrane.store import keys
from dartcrane.store.server import Server
from dartcrane.worker.pulse import Pulse

QUICK_TIMEOUT = 1.5  # these calls hold up the main process, and so its answer to SIGTERM

log = logging.getLogger(__name__)


class Consumer(consumer.Consumer):
    first_connection_attempt: bool

    def __init__(self, *arguments: Any, app: Any, task_events: bool, **options: Any) -> None:
        self.server = Server(app.dartcrane_settings.url, QUICK_TIMEOUT)
        app.steps["consumer"].update([BatchQueues, SharedMailbox, Pulse])
        # Workers know of each other through the store. Celery's chatter would grow with the fleet.
        options.update(without_mingle=True, without_gossip=True, without_heartbeat=not task_events)
        warnings.simplefilter("ignore", CPendingDeprecationWarning)  # a paragraph at every reconnection
        super().__init__(*arguments, app=app, task_events=task_events, **options)

    @property
    def bulk_processes(self) -> int:
        return max(1, int(self.pool.num_processes) - 1)

    def ensure_connected(self, connection: Any) -> Any:
        """Try for ever at a steady pace. Celery would wait longer each time, up to half a minute."""
        connection.transport_options.server = self.server  # for its short timeout
        complaint = None
        while True:
            state.maybe_shutdown()
            try:
                self.server.check()
                connection.connect()
            except (RedisUnavailableError, *self.connection_errors, *self.channel_errors) as error:
                if isinstance(error, RedisUnsuitableError) and self.first_connection_attempt:
                    log.error("%s", error)
                    raise WorkerShutdown(error.exit_code) from None
                if str(error) != complaint:
                    complaint = str(error)
                    log.warning("%s; trying again", complaint)
                time.sleep(0.25)
            else:
                self.first_connection_attempt = False
                return connection


class BatchQueues(bootsteps.StartStopStep):
    """Takes the ledger's two queues, whatever `-Q` says. Celery has one prefetch count for all its queues."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _bulk_consumer: Any = None

    def start(self, parent: Consumer) -> None:
        parent.task_consumer.add_queue(Queue(keys.SMALL_QUEUE, no_declare=True))
        channel = parent.bulk_channel = parent.connection.channel()
        channel.priority_steps = [0]
        # A prefetch count would forget the tasks that have been running since before a reconnection.
        channel.qos.can_consume = lambda: _bulk_tasks_in_hand() < parent.bulk_processes
        queue = Queue(keys.BULK_QUEUE, no_declare=True)
        self._bulk_consumer = parent.app.amqp.TaskConsumer(
            channel, [queue], on_message=parent.create_task_handler()
        )
        self._bulk_consumer.consume()

    def stop(self, parent: Consumer) -> None:
        if self._bulk_consumer:
            ignore_errors(parent, self._bulk_consumer.cancel)
            self._bulk_consumer = None


def _bulk_tasks_in_hand() -> int:
    return sum(request.name == keys.BULK_TASK for request in state.reserved_requests)
