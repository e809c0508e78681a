"""Starts `dartcrane` as a fork of a process that has its modules loaded, which saves up to a second."""

import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import wait
from threading import Lock, Thread

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.preloaded"])
_reading_exit_codes = Lock()  # each comes through a pipe, and starting a process reads those of the others


class Forked:
    """As much of `subprocess.Popen` as the tests use. Its outputs go to files."""

    def __init__(self, module, arguments, env, stdout, stderr, stdin=b"", cwd=None):
        self._process = _context.Process(
            target=_run, args=(module, arguments, env, stdout, stderr, stdin, cwd)
        )
        with _reading_exit_codes:
            self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        with _reading_exit_codes:
            return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        wait([self._process.sentinel], timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("dartcrane", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(module, arguments, env, stdout, stderr, stdin, cwd):
    os.setsid()
    for number, path in ((1, stdout), (2, stderr)):
        with path.open("ab") as output:
            os.dup2(output.fileno(), number)
    reading, writing = os.pipe()
    os.dup2(reading, sys.stdin.fileno())
    if stdin:
        Thread(target=_feed, args=(writing, stdin), daemon=True).start()
    else:
        os.close(writing)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["dartcrane", *arguments]
    main = import_module(module).main
    os.chdir(cwd or ".")
    main()


def _feed(pipe, content):
    with os.fdopen(pipe, "wb") as file:
        file.write(content)
