"""The Redis server: how to reach it, whether it is fit for batches, and what its errors mean."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.connection import parse_url

from dartcrane.chunk import FORMAT_VERSION
from dartcrane.errors import (
    NewerFormatError,
    RedisFullError,
    RedisUnavailableError,
    RedisUnsuitableError,
    SettingsError,
    UnknownBatchError,
)
from dartcrane.store import keys

OLDEST_VERSION = (6, 2)
SOCKET_TIMEOUT = 5.0
_SEND_BYTES = 1 << 18
_URL_FORMS = "redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://... or unix:///PATH[?db=DB]"

Command = Sequence[Any]


def connection_options(url: str, timeout: float = SOCKET_TIMEOUT) -> dict[str, Any]:
    """What redis-py needs to connect. Broker, result backend and store all take theirs from here."""
    try:
        options: dict[str, Any] = {
            "connection_class": redis.Connection,
            "db": 0,
            "driver_info": None,
            "socket_timeout": timeout,
            "socket_connect_timeout": min(timeout, 2),
            **parse_url(url),
            "protocol": 2,  # these two decide the shape of every reply
            "decode_responses": False,
        }
        options.pop("max_connections", None)
        redis.ConnectionPool(**options).make_connection()
        parts = urlsplit(url)
        # An unescaped password spills into the other parts, and would be shown as the address.
        if "@" in parts.query + parts.fragment or ("path" not in options and parts.path.strip("/0123456789")):
            raise ValueError
    except (ValueError, TypeError, redis.RedisError):
        raise SettingsError(
            f"the Redis URL is not valid; use {_URL_FORMS}, with the password percent-encoded"
        ) from None
    return options


def address(options: dict[str, Any]) -> str:
    """Where Redis is, without credentials."""
    return str(options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}")


def script(name: str, batch_id: str, *arguments: object) -> Command:
    """The command that runs `lua/NAME.lua` on a batch."""
    names = keys.for_scripts(batch_id)
    return ("EVAL", source("prelude", name), len(names), *names, batch_id, FORMAT_VERSION, *arguments)


@cache
def source(*names: str) -> bytes:
    # Sent whole every time: EVALSHA could fail half way through a transaction after a restart.
    lines = b"".join((files(__package__) / "lua" / f"{name}.lua").read_bytes() for name in names).splitlines()
    return b"\n".join(line for line in map(bytes.strip, lines) if line and not line.startswith(b"--"))


def unknown_batch(batch_id: str) -> UnknownBatchError:
    return UnknownBatchError(
        f"batch {batch_id!r} is unknown: it never existed, expired, was deleted, or Redis lost it"
    )


def _sliced(pieces: Sequence[bytes]) -> list[memoryview]:
    """The socket's timeout covers a whole send, which on a slow link must therefore be small."""
    views = [memoryview(piece) for piece in pieces]
    return [view[at : at + _SEND_BYTES] for view in views for at in range(0, len(view), _SEND_BYTES)]


class Server:
    """A pool of connections, safe to share between threads and to inherit through a fork."""

    def __init__(self, url: str, timeout: float = SOCKET_TIMEOUT) -> None:
        self.options = connection_options(url, timeout)
        self._pool = redis.ConnectionPool(**self.options, max_connections=10_000)

    def close(self) -> None:
        self._pool.disconnect()

    def run(self, *commands: Command) -> list[Any]:
        """Send the commands in one round trip, and return their replies as Redis gives them."""
        with self._our_errors():
            connection = self._pool.get_connection()
            try:
                connection.send_packed_command(_sliced(connection.pack_commands(commands)))
                return [connection.read_response() for _ in commands]
            except BaseException:
                connection.disconnect()  # replies may be left unread
                raise
            finally:
                self._pool.release(connection)

    def run_atomically(self, *commands: Command) -> list[Any]:
        replies: list[Any] = self.run(["MULTI"], *commands, ["EXEC"])[-1]
        with self._our_errors():
            for reply in replies:
                if isinstance(reply, Exception):
                    raise reply
        return replies

    def info(self, section: str) -> dict[str, str]:
        [text] = self.run(["INFO", section])
        return dict(line.split(":", 1) for line in text.decode(errors="replace").splitlines() if ":" in line)

    def memory(self) -> tuple[int, int | None]:
        """Bytes in use, and the limit if there is one."""
        info = self.info("memory")
        used = int(info.get("used_memory", 0)) - int(info.get("mem_not_counted_for_evict", 0))
        return used, int(info.get("maxmemory", 0)) or None

    def check(self) -> None:
        info, where = self.info("default"), f"Redis at {address(self.options)}"
        if tuple(map(int, info["redis_version"].split(".")[:2])) < OLDEST_VERSION:
            oldest = ".".join(map(str, OLDEST_VERSION))
            raise RedisUnsuitableError(
                f"{where} is version {info['redis_version']}; upgrade it to {oldest} or newer"
            )
        if info.get("cluster_enabled") == "1":
            raise RedisUnsuitableError(f"{where} is a cluster, which Celery cannot use; name a single server")
        if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
            raise RedisUnsuitableError(
                f"{where} would evict batches (maxmemory-policy {policy}); set maxmemory-policy to noeviction"
            )

    @contextmanager
    def _our_errors(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            raise self._translate(error) from None

    def _translate(self, error: redis.RedisError) -> Exception:
        where, reason = f"Redis at {address(self.options)}", str(error)
        word, _, batch_id = reason.partition(" ")
        if word == "UNKNOWN":
            return unknown_batch(batch_id)
        if word == "NEWER":
            return NewerFormatError(f"batch {batch_id} was stored by a later dartcrane; upgrade this one")
        if isinstance(error, redis.AuthenticationError):
            return RedisUnsuitableError(f"{where} refused the user or password; check the Redis URL")
        if isinstance(error, redis.exceptions.NoPermissionError) or "CERTIFICATE_VERIFY_FAILED" in reason:
            return RedisUnsuitableError(f"{where} cannot be used: {reason}")
        if isinstance(error, redis.OutOfMemoryError) or "OOM command" in reason:
            return RedisFullError(f"{where} is full; delete finished batches or raise its maxmemory")
        if isinstance(error, redis.ResponseError):
            return RedisUnavailableError(f"{where} refused a command: {reason}")
        return RedisUnavailableError(f"cannot reach {where} ({reason.rstrip('.').rpartition('. ')[2]})")
