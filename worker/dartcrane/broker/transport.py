"""kombu's Redis transport, made to outlast junk on the queue and a Redis that goes away."""

import json
import logging
import time
from base64 import b64decode
from contextlib import suppress
from typing import Any, Literal

import msgspec
from kombu.transport import redis as kombu_redis
from kombu.transport import virtual
from kombu.utils.json import loads
from msgspec import Struct
from redis import RedisError

from dartcrane.errors import DartcraneError
from dartcrane.store import work
from dartcrane.store.keys import CHUNK_QUEUE

log = logging.getLogger(__name__)


class _Headers(Struct):
    id: str
    task: str
    timelimit: tuple[float | None, float | None] | None = None
    stamped_headers: list[str] | None = None
    stamps: dict[str, Any] | None = None


class _Canvas(Struct):
    errbacks: list[dict[str, Any]] | None = None
    chain: list[dict[str, Any]] | None = None
    chord: dict[str, Any] | None = None


class _DeliveryInfo(Struct):
    exchange: str
    routing_key: str


class _Properties(Struct):
    delivery_tag: str
    delivery_info: _DeliveryInfo
    body_encoding: Literal["base64"]


class _Envelope(Struct, rename="kebab"):
    """As much of a Celery message as a worker relies on without checking."""

    body: str
    headers: _Headers
    properties: _Properties
    content_type: Literal["application/json"]


def _is_task_message(entry: bytes) -> bool:
    try:
        loads(entry)
        body = json.loads(b64decode(msgspec.json.decode(entry, type=_Envelope).body))
        msgspec.convert(body, tuple[list[Any], dict[str, Any], _Canvas | None])
    except Exception:  # kombu's decoder runs hooks that may raise anything
        return False
    return True


class QoS(kombu_redis.QoS):
    """Frees a prefetch slot even when Redis is gone. Otherwise a worker stays up and never consumes again."""

    def append(self, message: Any, delivery_tag: str) -> None:
        if not _is_chunk(message):  # the store brings chunks back, so kombu need not keep a copy
            with suppress(RedisError):  # the message has left the queue: run it, even with no copy kept
                super().append(message, delivery_tag)
        virtual.QoS.append(self, message, delivery_tag)

    def ack(self, delivery_tag: str) -> None:
        if self._is_in_redis(delivery_tag):
            with suppress(RedisError):
                super().ack(delivery_tag)
        self._release(delivery_tag)

    def reject(self, delivery_tag: str, requeue: bool = False) -> None:
        if self._is_in_redis(delivery_tag):
            with suppress(RedisError):
                super().reject(delivery_tag, requeue)
        self._release(delivery_tag)

    def restore_unacked(self, client: Any = None) -> None:
        for delivery_tag in self._delivered.keys() - self._dirty:
            if self._is_in_redis(delivery_tag):
                try:
                    self.restore_by_tag(delivery_tag, client)
                except RedisError:
                    break  # another worker restores them after the visibility timeout
        self._delivered.clear()

    def restore_visible(self, *arguments: Any, **options: Any) -> None:
        # A live worker's messages are not lost, however long they wait for their `countdown`.
        held = filter(self._is_in_redis, self._delivered.keys() - self._dirty)
        with suppress(RedisError), self.channel.conn_or_acquire() as client:
            if renewed := dict.fromkeys(held, time.time()):
                client.zadd(self.unacked_index_key, renewed, xx=True)
            super().restore_visible(*arguments, **options)

    def _is_in_redis(self, delivery_tag: str) -> bool:
        message = self._delivered.get(delivery_tag)
        return message is not None and not _is_chunk(message) and self.channel.connection is not None

    def _release(self, delivery_tag: str) -> None:
        virtual.QoS.ack(self, delivery_tag)
        self.channel.released_at = time.monotonic()


def _is_chunk(message: Any) -> bool:
    return bool(message.delivery_info["routing_key"] == CHUNK_QUEUE)


class Channel(kombu_redis.Channel):
    QoS = QoS

    def __init__(self, connection: Any, **options: Any) -> None:
        self.server = connection.client.transport_options["server"]
        self.connection_class = self.server.options["connection_class"]
        self.polled_at = self.released_at = time.monotonic()
        super().__init__(connection, **options)
        self.client.set_response_callback("BRPOP", self._screen)

    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        # Connects as the store does. kombu's own reading of a URL leaves certificates unchecked.
        return {
            **self.server.options,
            "connection_class": super()._connparams(asynchronous)["connection_class"],
        }

    def _screen(self, reply: list[bytes] | None, **_: object) -> list[bytes] | None:
        self.polled_at = time.monotonic()
        if reply is None or _is_task_message(reply[1]):
            return reply
        self.set_aside(reply[1])
        return None

    def set_aside(self, entry: bytes) -> None:
        log.warning("set aside a queue entry of %d bytes that is not a task message", len(entry))
        with suppress(DartcraneError):
            work.set_aside(self.server, entry)


class Transport(kombu_redis.Transport):
    Channel = Channel
    default_port = 0  # the address that Celery shows has it already

    def _deliver(self, message: dict[str, Any], queue: str) -> None:
        try:
            super()._deliver(message, queue)
        except RedisError:
            raise
        except Exception:  # a header that Celery trips over
            for channel in self.channels:
                if queue in channel.active_queues:
                    channel.qos.reject(message["properties"]["delivery_tag"])
                    channel.set_aside(json.dumps(message, default=str).encode())
