"""What a worker's main process does besides handing out messages: reconnect, beat, and recover."""

import logging
import os
import signal
import socket
import time
import warnings
from contextlib import suppress
from typing import Any

from celery import bootsteps
from celery.exceptions import CPendingDeprecationWarning, WorkerShutdown
from celery.worker import consumer, state

from dartcrane.errors import RedisUnavailableError, RedisUnsuitableError
from dartcrane.store import work
from dartcrane.store.address import address
from dartcrane.store.server import Server
from dartcrane.worker.tasks import worker_name

BEAT_SECONDS = 0.5
STALL_SECONDS = 4.0
LONGEST_STALL_SECONDS = 64.0
STALL_MEMORY_SECONDS = 600
QUICK_TIMEOUT = 1.5  # these calls hold up the main process, and so its answer to SIGTERM

log = logging.getLogger(__name__)


class Consumer(consumer.Consumer):
    first_connection_attempt: bool

    def __init__(self, *arguments: Any, app: Any, **options: Any) -> None:
        self.server = Server(app.dartcrane_settings.url, QUICK_TIMEOUT)
        app.steps["consumer"].add(Pulse)
        # Workers know of each other through the store, so Celery's chatter between them is off.
        options.update(without_mingle=True, without_gossip=True, without_heartbeat=True)
        warnings.simplefilter("ignore", CPendingDeprecationWarning)  # a paragraph at every reconnection
        super().__init__(*arguments, app=app, **options)

    def ensure_connected(self, connection: Any) -> Any:
        """Try for ever at a steady pace. Celery would wait longer each time, up to half a minute."""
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
                    log.warning("%s; trying again", complaint := str(error))
                time.sleep(0.25)
            else:
                self.first_connection_attempt = False
                return connection


class Pulse(bootsteps.StartStopStep):
    """Runs while the worker is connected: beats its heart, republishes overdue chunks, and ends stalls."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, parent: Consumer, **options: Any) -> None:
        super().__init__(parent, **options)
        self.timer_entry: Any = None
        self.patience = STALL_SECONDS
        self.well_at = self.stalled_at = time.monotonic()

    def start(self, parent: Consumer) -> None:
        where = address(parent.server.options)
        log.info(
            "worker %s is consuming from %s with %d processes",
            worker_name(os.getpid()),
            where,
            parent.pool.num_processes,
        )
        self.well_at = time.monotonic()
        self.timer_entry = parent.timer.call_repeatedly(BEAT_SECONDS, self.beat, (parent,))
        self.beat(parent)

    def stop(self, parent: Consumer) -> None:
        if self.timer_entry:
            self.timer_entry.cancel()
            self.timer_entry = None
            with suppress(RedisUnavailableError):
                _heartbeat(parent, processes=0)

    def beat(self, parent: Consumer) -> None:
        parent.pool.maintain_pool()  # by itself, Celery takes five seconds to give up a dead process's task
        stalled = self._has_stalled(parent)
        try:
            now = _heartbeat(parent, processes=0 if stalled else parent.pool.num_processes)
            for batch_id, overdue, fresh in work.sweep(parent.server, now):
                if overdue:
                    log.warning("publishing %d overdue chunks of batch %s again", len(overdue), batch_id)
                parent.app.publish(batch_id, sorted(overdue) + fresh)
        except RedisUnavailableError:
            self.well_at = time.monotonic()  # waiting for Redis is no stall
            return
        if stalled:
            self._restart(parent)

    def _has_stalled(self, parent: Consumer) -> bool:
        """A worker is well while it finishes its tasks or, having none, gets answers from the queue."""
        channel = parent.task_consumer.channel
        self.well_at = max(
            self.well_at, channel.released_at, 0 if state.reserved_requests else channel.polled_at
        )
        if self.well_at - self.stalled_at > STALL_MEMORY_SECONDS:
            self.patience = STALL_SECONDS
        return time.monotonic() - self.well_at > self.patience

    def _restart(self, parent: Consumer) -> None:
        log.warning("no progress for %.0f s; replacing the pool processes and reconnecting", self.patience)
        # If the work was merely slow, the next try gets the time it needs.
        self.patience = min(self.patience * 2, LONGEST_STALL_SECONDS)
        self.stalled_at = time.monotonic()
        for process_id in set(parent.pool.info.get("processes", ())) - {os.getpid()}:
            with suppress(ProcessLookupError):
                os.kill(process_id, signal.SIGKILL)
        raise ConnectionError("the worker stalled")  # Celery answers this by reconnecting


def _heartbeat(parent: Consumer, processes: int) -> int:
    return work.heartbeat(parent.server, worker_name(os.getpid()), socket.gethostname(), processes)
