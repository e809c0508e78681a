"""The Redis server: how to talk to it, whether it is fit for batches, and what its errors mean."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis

from dartcrane.errors import (
    NewerFormatError,
    RedisFullError,
    RedisUnavailableError,
    RedisUnsuitableError,
    UnknownBatchError,
)
from dartcrane.store.address import address, connection_options
from dartcrane.store.connections import Connection, means_demoted, parse_info

OLDEST_VERSION = (6, 2)
SOCKET_TIMEOUT = 5.0
REPLICA_WAIT_MS = 2000
_PROBE = "dartcrane:probe"  # written only to see a write go through

Command = Sequence[Any]

log = logging.getLogger(__name__)


class ScriptMissingError(RedisUnavailableError):
    """Redis does not have the script that was named by its digest."""


class NotPrimaryError(RedisUnavailableError):
    """The server that we reached is not the primary, or is so no longer."""


def unknown_batch(batch_id: str) -> UnknownBatchError:
    return UnknownBatchError(
        f"batch {batch_id!r} is unknown: it never existed, expired, was deleted, or Redis lost it"
    )


class Server:
    """A pool of connections to the primary, safe to share between threads and to inherit through a fork."""

    def __init__(self, url: str, timeout: float = SOCKET_TIMEOUT) -> None:
        self.options = connection_options(url, timeout)
        self.address = address(self.options)
        self.failovers = 0
        self._pool = redis.ConnectionPool(**self.options, max_connections=10_000)

    def close(self) -> None:
        self._pool.disconnect()

    def run(self, *commands: Command) -> list[Any]:
        """Send the commands in one round trip, and return their replies as Redis gives them."""
        return self._on_the_primary(lambda connection: connection.exchange(*commands))

    def run_atomically(self, *commands: Command) -> list[Any]:
        return self._on_the_primary(lambda connection: connection.transact(*commands))

    def await_replica(self) -> bool:
        """Return once all that Redis has been told so far has reached a replica, or False if it has none."""
        with self._connection() as connection:
            if not connection.has_replica():
                return False
            # WAIT covers what came before this connection's last write, so it makes one.
            _, reached = connection.exchange(["SET", _PROBE, "", "PX", 1], ["WAIT", 1, REPLICA_WAIT_MS])
        if not reached:
            raise RedisUnavailableError(f"no replica of Redis at {self.address} confirms its writes")
        return True

    def check_writable(self) -> None:
        """Raise unless Redis takes writes now. One that is merely full does take deletions."""
        self.run(["DEL", _PROBE])

    def info(self, section: str) -> dict[str, str]:
        [text] = self.run(["INFO", section])
        return parse_info(text)

    def memory(self) -> tuple[int, int | None]:
        """Bytes in use, and the limit: `maxmemory`, or else half the machine's memory, since Redis forks."""
        info = self.info("memory")
        used = int(info.get("used_memory", 0)) - int(info.get("mem_not_counted_for_evict", 0))
        limit = int(info.get("maxmemory", 0)) or int(info.get("total_system_memory", 0)) // 2
        return used, limit or None

    def check(self) -> None:
        """Refuse a Redis that cannot be trusted with a batch."""
        info, where = self.info("default"), f"Redis at {self.address}"
        if tuple(map(int, info["redis_version"].split(".")[:2])) < OLDEST_VERSION:
            oldest = ".".join(map(str, OLDEST_VERSION))
            raise RedisUnsuitableError(
                f"{where} is version {info['redis_version']}; upgrade it to {oldest} or newer"
            )
        if info.get("cluster_enabled") == "1":
            raise RedisUnsuitableError(f"{where} is a cluster, which Celery cannot use; name a single server")
        policy = info.get("maxmemory_policy") or self._configured_policy()
        if policy is None:
            log.warning("%s does not tell its maxmemory-policy; any but noeviction can lose batches", where)
        elif policy != "noeviction":
            raise RedisUnsuitableError(
                f"{where} would evict batches (maxmemory-policy {policy}); set maxmemory-policy to noeviction"
            )

    def _configured_policy(self) -> str | None:
        with self._connection() as connection:
            try:
                [setting] = connection.exchange(["CONFIG", "GET", "maxmemory-policy"])
            except redis.ResponseError:
                return None  # managed services hide CONFIG
        return str(setting[1].decode()) if setting else None

    def _on_the_primary(self, step: Callable[[Connection], list[Any]]) -> list[Any]:
        try:
            with self._connection() as connection:
                return step(connection)
        except NotPrimaryError:
            self.failovers += 1
        with self._connection() as connection:  # a new one, which may lead to the new primary
            return step(connection)

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        """A connection to the primary. redis-py's errors leave the block as ours."""
        try:
            connection: Any = self._pool.get_connection()
            try:
                connection.refresh()
                yield connection
            except BaseException:
                connection.disconnect()  # replies may be left unread
                raise
            finally:
                self._pool.release(connection)
        except redis.RedisError as error:
            if means_demoted(error) or isinstance(error, redis.TimeoutError):
                self._pool.disconnect(inuse_connections=False)  # the others lead the same way
            raise _translate(error, f"Redis at {self.address}") from None


def _translate(error: redis.RedisError, where: str) -> Exception:
    reason = str(error)
    word, _, batch_id = reason.partition(" ")
    if word == "UNKNOWN":
        return unknown_batch(batch_id)
    if word == "NEWER":
        return NewerFormatError(f"batch {batch_id} was stored by a later dartcrane; upgrade this one")
    if isinstance(error, redis.exceptions.NoScriptError):
        return ScriptMissingError(f"{where} has lost our scripts")
    if means_demoted(error):
        return NotPrimaryError(f"{where} is a read-only replica, or is being replaced as the primary")
    if isinstance(error, redis.AuthenticationError):
        return RedisUnsuitableError(f"{where} refused the user or password; check the Redis URL")
    if isinstance(error, redis.exceptions.NoPermissionError) or "CERTIFICATE_VERIFY_FAILED" in reason:
        return RedisUnsuitableError(f"{where} cannot be used: {reason}")
    if isinstance(error, redis.OutOfMemoryError) or "OOM command" in reason:
        return RedisFullError(f"{where} is full; delete finished batches or raise its maxmemory")
    if isinstance(error, redis.ResponseError):
        return RedisUnavailableError(f"{where} refused a command: {reason}")
    return RedisUnavailableError(f"cannot reach {where} ({reason.rstrip('.').rpartition('. ')[2]})")
