"""Real servers and workers for tests, on ports and folders of their own."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import msgspec
import redis

from tests.forked import Forked

DARTCRANE = str(Path(sys.executable).with_name("dartcrane"))
REDIS_SERVER = shutil.which("redis-server") or shutil.which("valkey-server")
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
SENTINEL_PORT = 26379

_ports = random.SystemRandom()
_reservations = []


def eventually(condition, seconds=20):
    """Wait until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.02)
    return value


def free_port():
    """One that no other test is given, and that the system does not hand to outgoing connections."""
    while True:
        port = _ports.randrange(12_000, 32_000)
        reservation = socket.socket(type=socket.SOCK_DGRAM)  # held for as long as this process lives
        with suppress(OSError), socket.socket() as probe:
            reservation.bind(("127.0.0.1", port))
            probe.bind(("127.0.0.1", port))
            if port != SENTINEL_PORT:
                _reservations.append(reservation)
                return port
        reservation.close()


def is_running(process_id):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(process_id)], capture_output=True, text=True
    ).stdout
    return state.strip()[:1] not in ("", "Z")


def children_of(process_id):
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat="], capture_output=True, text=True)
    rows = [row.split() for row in listing.stdout.splitlines()]
    return [int(pid) for pid, parent, state in rows if int(parent) == process_id and state[0] != "Z"]


def environment(**settings):
    """This process's environment with these settings, and no others, as DARTCRANE_* variables."""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("DARTCRANE_")}
    return plain | {f"DARTCRANE_{name.upper()}": str(value) for name, value in settings.items()}


def dartcrane(*arguments, stdin=None, cwd=None, **settings):
    """Run a command to its end. Its output is bytes, and its messages text."""
    command = [DARTCRANE, *map(str, arguments)]
    done = subprocess.run(
        command, input=stdin or b"", capture_output=True, cwd=cwd, env=environment(**settings), timeout=180
    )
    done.stderr = done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def parsed(json_lines):
    return [msgspec.json.decode(line) for line in BytesIO(json_lines)]


def assert_right(json_lines, answers):
    """Check the outcomes of a file from `rules.write_jobs`: one each, in order, and right."""
    wrong = [
        outcome
        for row, (line, answer) in enumerate(zip(BytesIO(json_lines), answers, strict=True), 1)
        if ((outcome := msgspec.json.decode(line))["row"], outcome["id"], outcome.get("result"))
        != (row, f"j{row - 1}", answer)
    ]
    assert wrong[:5] == []


class Process:
    """A command in a process group of its own, with its output in a log."""

    def __init__(self, popen, log):
        self.popen, self.log = popen, log

    def await_log(self, words, seconds=120):
        eventually(lambda: words in self.log.read_text(errors="replace"), seconds)
        return self

    def signal_group(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def kill(self):
        if self.popen.returncode is None:
            self.popen.kill()  # a fork may not have a group of its own yet
            self.signal_group(signal.SIGKILL)
            self.popen.wait()

    def children(self):
        return children_of(self.popen.pid)


class Stack:
    """One Redis, and the workers and commands that use it. All are killed when its block ends."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.redis = redis.Redis.from_url(self.url, socket_timeout=5, protocol=2)
        self.server = None
        self.processes = []
        self._flags = ()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.kill()
        self.redis.close()

    def start(self, *command, env=None, **options):
        log = self._new_log()
        with log.open("ab") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            popen = subprocess.Popen(
                [*map(str, command)], env=env, start_new_session=True, **streams | options
            )
        self.processes.append(Process(popen, log))
        return self.processes[-1]

    def fork(self, module, *arguments, **settings):
        """Run the module's `main` in a process of its own, as `start_dartcrane` does but sooner."""
        log, env = self._new_log(), environment(**{"redis_url": self.url} | settings)
        self.processes.append(Process(Forked(module, [*map(str, arguments)], env, log, log), log))
        return self.processes[-1]

    def start_redis(self, *flags):
        """Start Redis, or start it again with the flags that it had."""
        self._flags = flags or self._flags
        where = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.folder, "--save", ""]
        self.server = self.start(REDIS_SERVER, *where, *self._flags)
        eventually(self._answers)
        return self

    def start_dartcrane(self, *arguments, settings=None, **options):
        env = environment(**{"redis_url": self.url} | (settings or {}))
        return self.start(DARTCRANE, *arguments, env=env, **options)

    def start_worker(self, processes=1, *, wait=True, **settings):
        worker = self.fork("dartcrane.cli", "worker", "-c", processes, **settings)
        return worker.await_log("is consuming") if wait else worker

    def start_relay(self, port, target, delay=0):
        """A way to a port that a test can break. See `chaos/relay.py`."""
        program = Path(__file__).with_name("chaos") / "relay.py"
        relay = self.start(sys.executable, "-S", program, port, target, delay)
        relay.port = port
        return relay.await_log("listening")

    def start_network(self, delay=0):
        """Such a way to Redis, with a `url`."""
        network = self.start_relay(free_port(), urlsplit(self.url).port, delay)
        network.url = f"redis://127.0.0.1:{network.port}/0"
        return network

    def start_distant_worker(self, *, network=None, wait=True, **settings):
        network = network or self.start_network()
        worker = self.start_worker(wait=wait, redis_url=network.url, **settings)
        worker.network = network
        return worker

    def run(self, *arguments, stdin=b"", cwd=None, **settings):
        """As `dartcrane`, on this Redis and in a fork."""
        env, words = environment(**{"redis_url": self.url} | settings), [*map(str, arguments)]
        with TemporaryDirectory() as folder:
            stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
            command = Process(Forked("dartcrane.cli", words, env, stdout, stderr, stdin, cwd), stderr)
            self.processes.append(command)
            code = command.popen.wait(180)
            done = subprocess.CompletedProcess(words, code, stdout.read_bytes(), stderr.read_text())
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def keys_without_expiry(self):
        return [key for key in self.redis.scan_iter("dartcrane:*") if self.redis.ttl(key) == -1]

    def _new_log(self):
        log = self.folder / f"process-{len(self.processes)}.log"
        log.touch()
        return log

    def _answers(self):
        try:
            return self.redis.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False
