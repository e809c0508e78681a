"""Runs the private Redis and worker until either of them ends, or the command that started them does.

It is a process of its own, so that it can clean up even after that command is killed: the
command's end, however it comes, closes this process's standard input.
"""

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit("the private stack was told to stop"))
    # Only its owner may enter a temporary directory. A socket's path must be short.
    short = "/tmp" if len(os.environ.get("TMPDIR", "")) > 60 else None
    with TemporaryDirectory(prefix="dartcrane-", dir=short) as folder, ExitStack() as stack:
        path = Path(folder, "redis.sock")
        url = f"unix://{quote(str(path))}"
        # The worker is killed in the end, so its own temporary files must go with this folder.
        os.environ.update(DARTCRANE_REDIS_URL=url, DARTCRANE_LOG_FORMAT="text", TMPDIR=folder)
        processes = {
            "Redis": stack.enter_context(_running(_redis_command(path), folder)),
            "worker": stack.enter_context(_running([sys.executable, "-m", "dartcrane", "worker"], folder)),
        }
        announced = False
        while not select.select([sys.stdin], [], [], 0.05 if announced else 0.005)[0]:
            for name, process in processes.items():
                if (code := process.poll()) is not None:
                    how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
                    stack.close()  # so that these are the log's last words
                    sys.exit(f"the private {name} {how}")
            if not announced and (announced := _accepts(path)):
                print(url, flush=True)


def _redis_command(path: Path) -> list[str]:
    if server := shutil.which("redis-server") or shutil.which("valkey-server"):
        return [server, "--port", "0", "--unixsocket", str(path), "--save", "", "--loglevel", "warning"]
    return [sys.executable, "-m", "dartcrane.client.private.fake_server", str(path)]


@contextmanager
def _running(command: list[str], folder: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=sys.stderr, process_group=0
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # nothing here has to outlive the command


def _accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


if __name__ == "__main__":
    main()
