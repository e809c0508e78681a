"""What a worker's main process does once a second: beat, and mend what has stalled."""

import logging
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import Any, NoReturn

from celery import bootsteps

from dartcrane.errors import RedisUnavailableError
from dartcrane.store import fleet
from dartcrane.worker.controller import worker_name

BEAT_SECONDS = 1
# Both count beats, not seconds, so that a worker which was paused as a whole finds nothing amiss.
BEATS_FOR_A_POP = 5
BEATS_FOR_A_STOPPED_PROCESS = 2

log = logging.getLogger(__name__)


class Pulse(bootsteps.StartStopStep):
    """Runs while the worker is connected. It counts as alive from the first answer to a pop."""

    requires = ("dartcrane.worker.consumer:BatchQueues",)
    _timer_entry: Any = None

    def start(self, parent: Any) -> None:
        self._pops = [_PopWatch(parent.task_consumer.channel), _PopWatch(parent.bulk_channel)]
        self._processes = _StoppedProcesses()
        self._failovers = parent.server.failovers
        self._is_announced = False
        self._timer_entry = parent.timer.call_repeatedly(BEAT_SECONDS, self._tick, (parent,))
        parent.task_consumer.channel.on_first_answer = lambda: parent.call_soon(self._beat, parent)

    def stop(self, parent: Any) -> None:
        if self._timer_entry:
            self._timer_entry.cancel()
            self._timer_entry = None
            with suppress(RedisUnavailableError):
                _heartbeat(parent, processes=0)

    def _tick(self, parent: Any) -> None:
        self._processes.kill_frozen(parent.pool.info.get("processes", ()))
        parent.pool.maintain_pool()  # by itself, Celery takes five seconds to give up a dead process's task
        for pop in self._pops:
            if pop.is_overdue():
                _reconnect(parent, "Redis has not answered a pop")
        if parent.task_consumer.channel.answered_pops:
            self._beat(parent)
        if parent.server.failovers != self._failovers:  # pops would go on at a primary that is replaced
            _reconnect(parent, "Redis has another primary")

    def _beat(self, parent: Any) -> None:
        if not self._timer_entry:
            return
        channel = parent.task_consumer.channel
        try:
            is_chosen = _heartbeat(parent, parent.bulk_processes)
        except RedisUnavailableError:
            channel.pool.disconnect()  # on a dead link, its next use would wait out a timeout too
            return
        if not self._is_announced:
            self._is_announced = True
            name, where = worker_name(os.getpid()), parent.server.address
            log.info("worker %s is consuming from %s with %d processes", name, where, parent.bulk_processes)
        channel.qos.renew()
        if is_chosen:
            channel.qos.restore_abandoned()


class _PopWatch:
    """kombu would renew only the overdue pop's connection, though the others share its dead link."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._answers = self._silent_beats = 0

    def is_overdue(self) -> bool:
        if self._channel.answered_pops == self._answers and self._channel.qos.can_consume():
            self._silent_beats += 1
        else:
            self._answers, self._silent_beats = self._channel.answered_pops, 0
        return self._silent_beats >= BEATS_FOR_A_POP


class _StoppedProcesses:
    """Celery would wait for ever for a pool process that is stopped. One that is only slow is left alone."""

    def __init__(self) -> None:
        self._beats_stopped: dict[int, int] = {}

    def kill_frozen(self, process_ids: list[int]) -> None:
        before, self._beats_stopped = self._beats_stopped, {}
        for process_id in process_ids:
            change = _latest_change(process_id)
            if change == os.CLD_STOPPED:
                self._beats_stopped[process_id] = 0
            elif change is None and process_id in before:
                self._beats_stopped[process_id] = before[process_id] + 1
            if self._beats_stopped.get(process_id) == BEATS_FOR_A_STOPPED_PROCESS:
                log.warning("pool process %d is stopped and makes no progress; replacing it", process_id)
                os.kill(process_id, signal.SIGKILL)


def _latest_change(process_id: int) -> int | None:
    """Whether the child has stopped or gone on since we last asked. Its end is left for Celery to collect."""
    if sys.platform == "darwin" and sys.version_info < (3, 13):
        return None  # it has no waitid
    try:
        change = os.waitid(os.P_PID, process_id, os.WSTOPPED | os.WCONTINUED | os.WNOHANG)
    except ChildProcessError:
        return os.CLD_EXITED
    return change.si_code if change else None


def _heartbeat(parent: Any, processes: int) -> bool:
    return fleet.beat(parent.server, worker_name(os.getpid()), socket.gethostname(), processes)


def _reconnect(parent: Any, reason: str) -> NoReturn:
    for channel in parent.connection.transport.channels:
        channel.hang_up()
    raise ConnectionError(reason)  # Celery answers this by connecting again
