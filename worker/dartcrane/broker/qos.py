"""kombu's record of the messages that a worker holds, made to outlast a Redis that goes away."""

import time
from contextlib import suppress
from typing import Any

from kombu.transport import redis as kombu_redis
from kombu.transport import virtual
from redis import RedisError

from dartcrane.store.keys import BULK_QUEUE, SMALL_QUEUE

RESTORE_SECONDS = 0.2  # at a time, since it holds up the event loop
RESTORE_MESSAGES = 500


class QoS(kombu_redis.QoS):
    """kombu frees no prefetch slot if an ack fails, so the worker would stay up and never consume again."""

    def append(self, message: Any, delivery_tag: str) -> None:
        if not _only_wakes(message):  # the ledger wakes another worker, so kombu need not keep a copy
            with suppress(RedisError):  # the message has left the queue: run it, even with no copy kept
                super().append(message, delivery_tag)
        virtual.QoS.append(self, message, delivery_tag)

    def ack(self, delivery_tag: str) -> None:
        if self._is_in_redis(delivery_tag):
            with suppress(RedisError):
                super().ack(delivery_tag)
        virtual.QoS.ack(self, delivery_tag)

    def reject(self, delivery_tag: str, requeue: bool = False) -> None:
        if self._is_in_redis(delivery_tag):
            with suppress(RedisError):
                super().reject(delivery_tag, requeue)
        virtual.QoS.ack(self, delivery_tag)

    def restore_unacked(self, client: Any = None) -> None:
        # kombu would use a connection that it has detached, and the error would end the worker.
        with suppress(RedisError):  # another worker restores them after the visibility timeout
            for delivery_tag in self._held():
                self.restore_by_tag(delivery_tag, client)
        self._delivered.clear()

    def restore_visible(self, *arguments: Any, **options: Any) -> None:
        """Nothing. kombu calls it in every worker, and restores any number of messages in one go."""

    def restore_abandoned(self) -> None:
        """Put back the messages of workers that have stopped renewing them."""
        stop_at = time.monotonic() + RESTORE_SECONDS
        with suppress(RedisError), self.channel.conn_or_acquire() as client:
            oldest = time.time() - self.visibility_timeout
            for delivery_tag in client.zrangebyscore(self.unacked_index_key, 0, oldest, 0, RESTORE_MESSAGES):
                self.restore_by_tag(delivery_tag, client)
                if time.monotonic() > stop_at:
                    break

    def renew(self) -> None:
        """kombu would take a live worker's message for lost while it runs, or waits for its `countdown`."""
        if held := self._held():
            with suppress(RedisError), self.channel.conn_or_acquire() as client:
                client.zadd(self.unacked_index_key, dict.fromkeys(held, time.time()), xx=True)

    def _held(self) -> list[str]:
        return [tag for tag in self._delivered.keys() - self._dirty if self._is_in_redis(tag)]

    def _is_in_redis(self, delivery_tag: str) -> bool:
        message = self._delivered.get(delivery_tag)
        return message is not None and not _only_wakes(message) and self.channel.connection is not None


def _only_wakes(message: Any) -> bool:
    return message.delivery_info["routing_key"] in (BULK_QUEUE, SMALL_QUEUE)
