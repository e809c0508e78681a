"""Failovers on real servers: behind one address, as after a DNS switch, or under three sentinels.

failover = Failover(stack)  # after stack.start_redis()
stack.start_worker(redis_url=failover.url)
failover.switch()  # and again, to switch back
"""

import socket
import time
from contextlib import suppress
from threading import Thread

import redis

from tests.stack import REDIS_SERVER, eventually, free_port


class Link:
    """An address that leads to `target`, a port. Open connections stay where they are when that changes.

    It can be slow. A `greedy` one takes in all that it is sent at once, as an SSH tunnel does.
    """

    def __init__(self, target, bytes_per_second=None, *, greedy=False):
        self.target = target
        self.bytes_sent = 0
        self._bytes_per_second = bytes_per_second
        self._greedy = greedy
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}/0"
        Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            near, _ = self._listener.accept()
            Thread(target=self._serve, args=[near], daemon=True).start()

    def _serve(self, near):
        with near, suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = Thread(target=self._carry, args=[far, near], daemon=True)
            replies.start()
            self._carry(near, far, counted=True)
            replies.join()

    def _carry(self, source, sink, *, counted=False):
        with suppress(OSError):
            while data := self._take(source):
                if counted:
                    self.bytes_sent += len(data)
                if self._bytes_per_second:
                    time.sleep(len(data) / self._bytes_per_second)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def _take(self, source):
        data = source.recv(1 << 15)
        if self._greedy:
            time.sleep(0.01)
            with suppress(BlockingIOError):
                while more := source.recv(1 << 22, socket.MSG_DONTWAIT):
                    data += more
                    time.sleep(0.01)
        return data


class Node:
    """A Redis server: its `port`, its `process` and a client, `redis`."""

    def __init__(self, port, process, password=None):
        self.port, self.process = port, process
        self.redis = redis.Redis(port=port, host="127.0.0.1", password=password, protocol=2)

    def follows(self):
        with suppress(redis.ConnectionError):
            return self.redis.info("replication").get("master_link_status") == "up"
        return False


def start_replica(stack, primary, password=None):
    port = free_port()
    folder = stack.folder / f"replica-{port}"
    folder.mkdir()
    flags = ["--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", ""]
    flags += ["--repl-diskless-sync", "no", "--replicaof", "127.0.0.1", primary.port]
    if password:
        flags += ["--requirepass", password, "--masterauth", password]
    primary.redis.config_set("repl-diskless-sync", "no")  # it would wait five seconds for more replicas
    replica = Node(port, stack.start(REDIS_SERVER, *flags), password)
    eventually(replica.follows)
    return replica


class Failover:
    """The stack's Redis and a replica, behind one `url`. `primary` and `replica` say which is which now."""

    def __init__(self, stack):
        self.primary = Node(stack.port, stack.server)
        self.replica = start_replica(stack, self.primary)
        self._link = Link(stack.port)
        self.url = self._link.url

    def switch(self, *, replicate=True):
        """Swap the two, losing no write. Without `replicate`, the old primary hears nothing further."""
        old, new = self.primary, self.replica
        eventually(new.follows)
        old.redis.execute_command("CLIENT PAUSE 10000 WRITE")
        written = old.redis.info("replication")["master_repl_offset"]
        eventually(lambda: new.redis.info("replication")["slave_repl_offset"] >= written)
        new.redis.execute_command("REPLICAOF NO ONE")
        self._link.target = new.port
        old.redis.execute_command("REPLICAOF 127.0.0.1", new.port if replicate else free_port())
        old.redis.execute_command("CLIENT UNPAUSE")
        self.primary, self.replica = new, old


def start_sentinels(stack, primary, password, *, count=3, own_password=False):
    """Sentinels that watch the primary as `scores`. Returns them as nodes."""
    sentinels = []
    for _ in range(count):
        port = free_port()
        lines = [
            f"port {port}",
            "bind 127.0.0.1",
            f"sentinel monitor scores 127.0.0.1 {primary.port} 2",
            f'sentinel auth-pass scores "{password}"',
            "sentinel down-after-milliseconds scores 1000",
            "sentinel failover-timeout scores 2000",
        ]
        if own_password:
            lines.append(f'requirepass "{password}"')
        config = stack.folder / f"sentinel-{port}.conf"
        config.write_text("\n".join(lines) + "\n")
        process = stack.start(REDIS_SERVER, config, "--sentinel")
        sentinels.append(Node(port, process, password if own_password else None))
    for sentinel in sentinels:
        sentinel.process.await_log("+monitor")
    return sentinels


def sentinel_url(sentinels, encoded_password, database=0):
    hosts = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in sentinels)
    return f"redis+sentinel://:{encoded_password}@{hosts}/scores/{database}"
