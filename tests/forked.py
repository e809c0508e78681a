"""Starts `dartcrane` as a fork of a process that has its modules loaded, which saves a second each time."""

import multiprocessing
import os
import signal
import subprocess
import sys
from importlib import import_module

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.preloaded"])


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, module, arguments, log, env):
        self._process = _context.Process(target=_run, args=(module, arguments, log, env))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("dartcrane", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(module, arguments, log, env):
    os.setsid()
    with log.open("ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["dartcrane", *arguments]
    import_module(module).main()
