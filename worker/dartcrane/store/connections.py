"""redis-py's connections, made to talk only to a primary and to bear with a slow link."""

# mypy: allow-untyped-calls

import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import redis
from redis.connection import AbstractConnection
from redis.sentinel import MasterNotFoundError

from dartcrane.store.sentinels import Sentinels

CONFIRM_EVERY_SECONDS = 5.0
CONFIRM_TIMEOUT = 1.0  # after that a new connection is quicker than more waiting
LARGE_BYTES = 64 << 10  # a smaller command crosses the slowest link well within the timeout
SLOWEST_SECONDS_PER_BYTE = 1 / 16_000


class DemotedError(redis.ConnectionError):
    """The server is not the primary. As a lost connection, it makes Celery and kombu connect again."""


def parse_info(text: bytes) -> dict[str, str]:
    return dict(line.split(":", 1) for line in text.decode(errors="replace").splitlines() if ":" in line)


def means_demoted(error: redis.RedisError) -> bool:
    """Whether a write, a script's write or a blocked read was refused because the server is a replica."""
    if isinstance(error, DemotedError | redis.ReadOnlyError):
        return True
    return "-READONLY " in str(error) or str(error).startswith("UNBLOCKED force unblock")


class Connection(AbstractConnection):
    _sock: Any
    _confirmed_at = 0.0

    _large_send: tuple[float, int, float] | None = None
    """Of a large command that awaits its replies: its start, its size and their timeout."""

    _seconds_per_byte = 0.0

    def on_connect_check_health(self, check_health: bool = True) -> None:
        super().on_connect_check_health(check_health)
        # This also takes in TLS 1.3's session tickets, which redis-py's pool would take for stray data.
        self.confirm_primary()

    def confirm_primary(self, timeout: float | None = None) -> dict[str, str]:
        """Refuse a server that is not the primary. Returns what it says of its replicas."""
        self.send_command("INFO", "replication")
        replication = parse_info(self.read_response(timeout=timeout or self.socket_timeout))
        if replication.get("role") == "slave":
            raise DemotedError("it is a read-only replica")
        self._confirmed_at = time.monotonic()
        return replication

    def refresh(self) -> None:
        """Now and then, before a use: a demoted server answers reads as before, and a link may have died."""
        if time.monotonic() - self._confirmed_at > CONFIRM_EVERY_SECONDS:
            try:
                self.confirm_primary(min(CONFIRM_TIMEOUT, self.socket_timeout or CONFIRM_TIMEOUT))
            except redis.TimeoutError:
                self.connect()

    def has_replica(self) -> bool:
        return any("state=online" in replica for replica in self.confirm_primary().values())

    def exchange(self, *commands: Sequence[Any]) -> list[Any]:
        """Send the commands in one round trip, and return their replies."""
        self.send_packed_command(self.pack_commands(commands))
        return [self.read_response() for _ in commands]

    def transact(self, *commands: Sequence[Any]) -> list[Any]:
        replies: list[Any] = self.exchange(["MULTI"], *commands, ["EXEC"])[-1]
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies

    def stop_sending(self) -> None:
        socket.socket.shutdown(self._sock, socket.SHUT_WR)  # a TLS socket's own would end reading too

    def send_packed_command(self, command: Sequence[bytes], check_health: bool = True) -> None:
        self._large_send = None
        size = sum(map(len, command))
        if size < LARGE_BYTES:
            super().send_packed_command(command, check_health)
            return
        self.connect()
        started = time.monotonic()
        self._send_while_it_moves(command)
        # Buffers on the way still hold some of it: about as much again, or all of it if a proxy has taken it.
        on_its_way = max(time.monotonic() - started, size * self._seconds_per_byte)
        self._large_send = started, size, (self.socket_timeout or 0) + on_its_way

    def read_response(self, *arguments: Any, **options: Any) -> Any:
        try:
            if self._large_send:
                return self._read_after_large_send(*self._large_send)
            return super().read_response(*arguments, **options)
        except redis.ResponseError as error:
            if not means_demoted(error):
                raise
            self.disconnect()
            raise DemotedError("it is a read-only replica") from None

    def _send_while_it_moves(self, pieces: Sequence[bytes]) -> None:
        """redis-py's timeout covers the whole of a send. Here it covers each step."""
        try:
            for piece in pieces:
                unsent = memoryview(piece)
                while unsent:
                    unsent = unsent[self._sock.send(unsent) :]
        except BaseException as error:
            self.disconnect()  # half a command must not be followed by another
            if isinstance(error, OSError):
                raise redis.ConnectionError(f"Error while writing. {error}") from None
            raise

    def _read_after_large_send(self, started: float, size: int, timeout: float) -> Any:
        try:
            reply = super().read_response(timeout=timeout)
        except redis.TimeoutError:
            self._seconds_per_byte = (
                SLOWEST_SECONDS_PER_BYTE  # if the link is only slow, the next try arrives
            )
            raise
        self._seconds_per_byte = min(2 * (time.monotonic() - started) / size, SLOWEST_SECONDS_PER_BYTE)
        return reply


class UnixConnection(Connection, redis.UnixDomainSocketConnection):
    pass


class TcpConnection(Connection, redis.Connection):
    def _connect(self) -> Any:
        connected = super()._connect()
        # Otherwise the kernel takes megabytes at once, and a slow link looks like a silent server.
        with suppress(OSError):  # sandboxes such as gVisor lack the option
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 2 * LARGE_BYTES)
        return connected


class TlsConnection(TcpConnection, redis.SSLConnection):
    pass


class SentinelConnection(TcpConnection):
    """redis-py's own needs a pool of its kind, which kombu and Celery would each set up their own way."""

    def __init__(self, sentinels: Sentinels, **options: Any) -> None:
        super().__init__(**options)
        self._sentinels = sentinels

    def _connect(self) -> Any:
        self.host, self.port = self._sentinels.primary()
        return super()._connect()

    def confirm_primary(self, timeout: float | None = None) -> dict[str, str]:
        # A replaced primary takes writes, and loses them, until the sentinels get round to telling it.
        with suppress(MasterNotFoundError):  # sentinels that are down replace nobody
            if self._sentinels.primary() != (self.host, self.port):
                raise DemotedError("the sentinels have chosen another primary")
        return super().confirm_primary(timeout)

    def has_replica(self) -> bool:
        # A replica that has just been promoted has left the primary, and the sentinels are yet to say so.
        return super().has_replica() or self._sentinels.know_a_replica()
