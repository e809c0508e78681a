"""fakeredis behind a Unix socket, for machines without Redis: `python -m ... PATH`.

fakeredis's own server listens on TCP, which every user of the machine can reach, and reads a line
at a time, which takes seconds for a chunk.
"""

import select
import sys
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from typing import Any

import redis
from fakeredis import FakeRedis, FakeServer
from redis.exceptions import NoScriptError

_BLOCKED_POLL_SECONDS = 0.005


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
        while True:
            while connection.can_read():
                try:
                    reply = connection.read_response()
                except redis.ResponseError as error:
                    reply = error
                self.request.sendall(_encode(reply))
            if select.select([self.request], [], [], _BLOCKED_POLL_SECONDS)[0]:
                if not (received := self.request.recv(1 << 20)):
                    return
                connection.send_packed_command([received], check_health=False)


if __name__ == "__main__":
    FakeRedis(server=_Handler.data).config_set("maxmemory-policy", "noeviction")
    ThreadingUnixStreamServer.request_queue_size = 128
    ThreadingUnixStreamServer(sys.argv[1], _Handler).serve_forever()
