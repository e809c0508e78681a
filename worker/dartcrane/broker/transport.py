"""kombu's Redis transport, made to outlast junk on the queue and a Redis that goes away."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kombu.transport import redis as kombu_redis
from redis import RedisError
from redis.exceptions import NoPermissionError

from dartcrane.broker.messages import is_task_message
from dartcrane.broker.qos import QoS
from dartcrane.errors import DartcraneError
from dartcrane.store import fleet

POP_SECONDS = 2  # longer would spare an idle Redis, but a dead link shows only when a pop is overdue
FIRST_POP_SECONDS = 0.01  # so that a worker soon knows that it can consume

log = logging.getLogger(__name__)


class Channel(kombu_redis.Channel):
    QoS = QoS

    def __init__(self, connection: Any, **options: Any) -> None:
        self.server = connection.client.transport_options["server"]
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

    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        # Connects as the store does. kombu's own reading of a URL leaves certificates unchecked.
        return {
            **self.server.options,
            "connection_class": super()._connparams(asynchronous)["connection_class"],
        }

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
        if reply is None or is_task_message(reply[1]):
            return reply
        self.set_aside(reply[1])
        return None


class Transport(kombu_redis.Transport):
    Channel = Channel
    default_port = 0  # the address that Celery shows has it already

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
