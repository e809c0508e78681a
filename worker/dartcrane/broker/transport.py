"""kombu's Redis transport, made to outlast junk on the queue and a Redis that goes away."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from queue import Empty
from typing import Any

from kombu import Connection
from kombu.transport import redis as kombu_redis
from redis import RedisError
from redis.exceptions import NoPermissionError, OutOfMemoryError

from dartcrane.broker.messages import is_task_message
from dartcrane.broker.qos import QoS
from dartcrane.errors import DartcraneError
from dartcrane.store import fleet
from dartcrane.store.server import Server

POP_SECONDS = 3  # longer would spare an idle Redis, but a dead link shows only when a pop is overdue
FIRST_POP_SECONDS = 0.01  # so that a worker soon knows that it can consume
_CONTROL_REPLIES = b".pidbox"  # `celery -A dartcrane.app inspect` and Flower read these queues

log = logging.getLogger(__name__)


class TransportOptions(dict[str, Any]):
    """The server is no item, since `inspect stats` sends the items as JSON."""

    def __init__(self, options: dict[str, Any], server: Server) -> None:
        super().__init__(options)
        self.server = server


class Channel(kombu_redis.Channel):
    QoS = QoS

    def __init__(self, connection: Any, **options: Any) -> None:
        self.server = connection.client.transport_options.server
        self.connection_class = self.server.options["connection_class"]
        self.answered_pops = 0
        self.on_first_answer: Callable[[], object] = lambda: None
        super().__init__(connection, **options)
        self.client.set_response_callback("BRPOP", self._screen)

    def set_aside(self, entry: bytes) -> None:
        log.warning("set aside a queue entry of %d bytes that is not a task message", len(entry))
        with suppress(DartcraneError):
            fleet.set_aside(self.server, entry)

    def hang_up(self) -> None:
        """Close the sockets. On a dead link, `close` would wait out a timeout on each."""
        with suppress(RedisError):
            if self._in_poll and self._in_poll.can_read():
                return  # this link lives, and `close` puts back the message that has come
        self.pool.disconnect()
        self.async_pool.disconnect()

    def basic_cancel(self, consumer_tag: str) -> None:
        super().basic_cancel(consumer_tag)
        if not self.active_queues:  # kombu's last pop could take a message while the worker is stopping
            self._end_pop()

    def close(self) -> None:
        # kombu gives up closing at the first error. Its second try, on half a channel, ends the worker.
        self._end_pop()
        self.auto_delete_queues.clear()  # mailboxes, which have left nothing in Redis
        super().close()

    def _end_pop(self) -> None:
        """End the pop that is waiting, and put back the message if one was on its way."""
        if self._in_poll:
            with suppress(RedisError, OSError, Empty):
                self._in_poll.stop_sending()  # Redis then sends what it has, and hangs up
                self._brpop_read()
            self.client.connection.disconnect()

    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        # Connects as the store does. kombu's own reading of a URL leaves certificates unchecked.
        return {
            **self.server.options,
            "connection_class": super()._connparams(asynchronous)["connection_class"],
        }

    def _queue_bind(self, exchange: str, routing_key: str, pattern: str, queue: str) -> None:
        # kombu writes each binding to Redis, so a worker could not connect to a full one and empty it.
        if self.typeof(exchange).type == "fanout":  # pub/sub never reads a binding
            self._fanout_queues[queue] = exchange, routing_key.replace("#", "*")
            return
        with suppress(OutOfMemoryError):  # producers that route by exchange bind the queue themselves
            super()._queue_bind(exchange, routing_key, pattern, queue)

    def _size(self, queue: str) -> int:
        try:
            return int(super()._size(queue))
        except OutOfMemoryError:  # kombu counts in a transaction as it declares a queue
            return 0

    def maybe_refresh_binding_expiry(self) -> None:
        """Nothing, or kombu would write the bindings of the mailboxes after all."""

    def _brpop_start(self, timeout: float | None = None) -> None:
        super()._brpop_start(timeout if self.answered_pops else FIRST_POP_SECONDS)

    def _receive(self) -> Any:
        try:
            return super()._receive()
        except NoPermissionError:  # Celery would reconnect for ever, and score nothing
            log.warning("remote control is off, since the Redis user may not subscribe to its channel")
            return False

    def _screen(self, reply: list[bytes] | None, **_: object) -> list[bytes] | None:
        self.answered_pops += 1
        if self.answered_pops == 1:
            self.on_first_answer()
        if reply is None:
            return None
        queue, entry = reply
        if _CONTROL_REPLIES in queue or is_task_message(entry):
            return reply
        self.set_aside(entry)
        return None


class Transport(kombu_redis.Transport):
    Channel = Channel
    brpop_timeout = POP_SECONDS  # `polling_interval` would also make `inspect` sleep between pops

    def _deliver(self, message: dict[str, Any], queue: str) -> None:
        try:
            super()._deliver(message, queue)
        except RedisError:
            raise
        except Exception:  # a header that Celery trips over would end the worker
            for channel in self.channels:
                if queue in channel.active_queues:
                    channel.qos.reject(message["properties"]["delivery_tag"])
                    channel.set_aside(json.dumps(message, default=str).encode())


class BrokerConnection(Connection):
    def get_transport_cls(self) -> type[Transport]:
        # Given as an option, the class would stand where `inspect stats` and Flower expect `redis`.
        return Transport
