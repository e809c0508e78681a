"""Redis, a producer and eight workers, each in a network namespace: `python -m tests.chaos.namespaces`.

The script moves into a new namespace, where it is the producer and holds the bridge. The link to
Redis runs through VDE's wirefilter, which delays frames on kernels that have no netem too.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from dartcrane import Client
from tests.chaos.load import CHUNK_BYTES, PATIENCE, Load, await_work_in_flight
from tests.stack import DARTCRANE, DURABLE, REDIS_SERVER, Stack, environment, eventually

WORKERS = 8
DELAY_MS = 20  # each way
PARTITION_SECONDS = 10
NETWORK = "192.0.2"  # reserved for examples
UNSHARE = ["unshare", "--map-root-user", "--net"]
TOOLS = ["unshare", "nsenter", "ip", "vde_switch", "wirefilter", "redis-server"]


def ip(*commands, inside=()):
    subprocess.run([*inside, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def new_host(stack):
    """A new namespace: the id of the process that holds it, and the start of a command that runs in it."""
    holder = stack.start("unshare", "--net", "sh", "-c", "echo made; exec sleep infinity").await_log("made")
    return holder.popen.pid, ["nsenter", "--net", "--target", str(holder.popen.pid)]


def start_redis(stack):
    _, inside = new_host(stack)
    ends = stack.folder / "near", stack.folder / "far"
    for end, where in zip(ends, [(), inside], strict=True):
        ip("tuntap add dev redis mode tap", "link set redis up", inside=where)
        stack.start(*where, "vde_switch", "--sock", end, "--tap", "redis", stdin=subprocess.PIPE)
        eventually((end / "ctl").exists)
    stack.start("wirefilter", "-v", f"{ends[0]}:{ends[1]}", "-d", DELAY_MS, stdin=subprocess.PIPE)
    ip("link set redis master switch")
    ip(f"address add {NETWORK}.2/24 dev redis", inside=inside)
    flags = "--port", stack.port, "--dir", stack.folder, "--save", "", "--protected-mode", "no"
    stack.start(*inside, REDIS_SERVER, *flags, *DURABLE).await_log("Ready to accept")
    stack.url = f"redis://{NETWORK}.2:{stack.port}/0"
    stack.redis = redis.Redis.from_url(stack.url, socket_timeout=30, protocol=2)
    eventually(lambda: round_trip_ms(stack))


def round_trip_ms(stack):
    with suppress(redis.ConnectionError):
        began = time.monotonic()
        return stack.redis.ping() and (time.monotonic() - began) * 1000


def start_worker(stack, number):
    holder, inside = new_host(stack)
    ip(f"link add worker{number} up master switch type veth peer name wire netns {holder}")
    ip(f"address add {NETWORK}.{10 + number}/24 dev wire", "link set wire up", inside=inside)
    stack.start(*inside, DARTCRANE, "worker", "-c", 1, env=environment(redis_url=stack.url))


@contextmanager
def cut_off(*links):
    """Frames vanish, and neither end is told."""
    ip(*(f"link set {link} nomaster" for link in links))
    healing = time.monotonic() + PARTITION_SECONDS
    yield
    time.sleep(max(healing - time.monotonic(), 0))
    ip(*(f"link set {link} master switch" for link in links))


def run(stack):
    ip("link add switch up type bridge", f"address add {NETWORK}.1/24 dev switch")
    start_redis(stack)
    round_trip = min(round_trip_ms(stack) for _ in range(5))
    print(f"round trip to Redis: {round_trip:.0f} ms")
    assert round_trip >= 2 * DELAY_MS * 0.9
    for number in range(WORKERS):
        start_worker(stack, number)
    with Client(stack.url) as client:

        def await_workers(count):
            eventually(lambda: len(client.status().workers) == count, PATIENCE)

        await_workers(WORKERS)
        with Load(stack.url, stack.folder) as load:
            eventually(lambda: client.status().backlog_chunks > WORKERS, PATIENCE)
            with cut_off(*(f"worker{number}" for number in range(WORKERS // 2))):
                print(f"half the workers cut off: work in flight done in {await_work_in_flight(stack):.1f} s")
                await_workers(WORKERS // 2)
            await_workers(WORKERS)
            with cut_off("redis"):
                pass
            print(f"Redis cut off, then back: work in flight done in {await_work_in_flight(stack):.1f} s")
            await_workers(WORKERS)
        print(f"chunks published again: {client.status().recoveries}")
    print(load.summary())
    return any(load.harm.values())


def main():
    if sys.argv[1:] != ["--inside"]:
        if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
            return print(f"skipped: needs {', '.join(missing)}")
        if subprocess.run([*UNSHARE, "ip", "tuntap", "add", "dev", "probe", "mode", "tap"]).returncode:
            return print("skipped: cannot make a network namespace with a tap device")
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, "-m", __spec__.name, "--inside"])
    addresses = subprocess.run(["ip", "-oneline", "address"], capture_output=True, check=True).stdout
    assert not addresses, "this is not a new namespace"
    ip("link set lo up")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["DARTCRANE_CHUNK_BYTES"] = str(CHUNK_BYTES)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Stack(Path(folder)) as stack:
        return int(run(stack))


if __name__ == "__main__":
    sys.exit(main())
