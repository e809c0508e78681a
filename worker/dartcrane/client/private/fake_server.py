"""fakeredis behind a Unix socket, for machines without Redis: `python -m ... PATH`.

fakeredis's own server listens on TCP, which every user of the machine can reach, and reads a line
at a time, which takes seconds for a chunk.
"""

import sys
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from threading import Thread
from typing import Any

import redis
from fakeredis import FakeRedis, FakeServer
from redis.exceptions import NoScriptError


def _encode(reply: Any) -> bytes:
    if isinstance(reply, NoScriptError):
        return b"-NOSCRIPT No matching script\r\n"  # redis-py has taken the code off the message
    if isinstance(reply, Exception):
        return b"-%s\r\n" % " ".join(str(reply).split()).encode()
    if isinstance(reply, list):
        return b"*%d\r\n%s" % (len(reply), b"".join(map(_encode, reply)))
    if isinstance(reply, int):
        return b":%d\r\n" % reply
    if reply is None:
        return b"$-1\r\n"
    text = reply if isinstance(reply, bytes) else str(reply).encode()
    return b"$%d\r\n%s\r\n" % (len(text), text)


class _Handler(BaseRequestHandler):
    data = FakeServer()

    def handle(self) -> None:
        connection: Any = FakeRedis(server=self.data, protocol=2).connection_pool.get_connection()
        Thread(target=self._reply, args=[connection], daemon=True).start()
        with suppress(OSError):
            while received := self.request.recv(1 << 20):
                connection.send_packed_command([received], check_health=False)

    def _reply(self, connection: Any) -> None:
        """In a thread of its own, since a subscriber gets messages without asking."""
        with suppress(OSError):
            while self.request.fileno() != -1:
                if connection.can_read(timeout=1):
                    self.request.sendall(_next_reply(connection))


def _next_reply(connection: Any) -> bytes:
    try:
        return _encode(connection.read_response())
    except redis.ResponseError as error:
        return _encode(error)


if __name__ == "__main__":
    FakeRedis(server=_Handler.data).config_set("maxmemory-policy", "noeviction")
    ThreadingUnixStreamServer.request_queue_size = 128
    ThreadingUnixStreamServer(sys.argv[1], _Handler).serve_forever()
