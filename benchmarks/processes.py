"""Starts the service, and measures whole processes."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.checks import check_path
from benchmarks.files import CACHE, job_file
from benchmarks.workloads import Workload
from dartcrane import Client
from tests.stack import DARTCRANE, Stack, environment

HERE = Path(__file__).parent
PROCESSES = 2  # of every worker and pool, ours and the rivals'
LONGEST_SECONDS = 600


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str

    @property
    def own_seconds(self):
        """What a program that times itself has printed last."""
        return float(self.output.split()[-1])


class Service(Stack):
    """A private Redis at `url`. Its workers may read the cached files of jobs, and write to its `folder`."""

    @property
    def roots(self):
        return f"{CACHE},{self.folder}"

    def add_workers(self, count, processes=PROCESSES, **settings):
        settings = {"storage": self.roots} | settings
        workers = [self.start_dartcrane("worker", "-c", processes, settings=settings) for _ in range(count)]
        return [worker.await_log("is consuming") for worker in workers]

    def client(self, **settings):
        with patch.dict(os.environ, environment(**{"redis_url": self.url} | settings)):
            return Client()

    def measure(self, *command, exit_code=0, **settings):
        """Run a command to its end, with DARTCRANE_REDIS_URL naming this Redis."""
        env = environment(**{"redis_url": self.url} | settings)
        stopwatch = [sys.executable, "-I", "-S", HERE / "stopwatch.py"]
        process = self.start(*stopwatch, *command, env=env, cwd=HERE.parent, stdout=subprocess.PIPE)
        figures = process.popen.communicate(timeout=LONGEST_SECONDS)[0].split()
        output = process.log.read_text(errors="replace")
        if not figures or int(figures[-1]) != exit_code:
            raise SystemExit(
                f"{' '.join(map(str, command))} did not exit with {exit_code}:\n{output[-2000:]}"
            )
        return Run(*map(float, figures[:-1]), output)

    def score(self, workload, *flags, source=None, output_format="jsonl", **settings):
        """Measure `dartcrane score` as it uploads a file and writes another, and check its outcomes."""
        command = [DARTCRANE, "score", source or job_file(workload), *flags]
        exit_code = 1 if None in workload.answers() else 0
        with self.outcomes_of(workload, f"outcomes.{output_format}") as out:
            return self.measure(*command, "-o", out, exit_code=exit_code, **settings)

    def score_in_place(self, workload, extension="jsonl"):
        """The same with `--to`, where workers read the file and write parts in its format."""
        command = [DARTCRANE, "score", job_file(workload, extension), "--output-format", extension]
        with self.outcomes_of(workload, f"parts-{len(self.processes)}") as out:
            return self.measure(*command, "--to", out, storage=self.roots)

    def run_program(self, name, workload, *arguments, extension="jsonl"):
        """Measure one of benchmarks/programs that takes IN and OUT, and check its outcomes."""
        with self.outcomes_of(workload, f"outcomes.{extension}") as out:
            return self.measure(*program(name), job_file(workload, extension), out, *arguments)

    def start_program(self, name, *arguments):
        return self.start(*program(name), *arguments, cwd=HERE.parent).await_log("ready")

    @contextmanager
    def outcomes_of(self, workload, name):
        """A path to write the workload's outcomes to. When the block ends they are checked, and deleted."""
        path = self.folder / name
        yield path
        check_path(workload, path)
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def running_service(*redis_flags, processes=PROCESSES):
    """A Redis and, unless `processes` is 0, a `worker` that has already scored some jobs."""
    with TemporaryDirectory(prefix="dartcrane-bench-") as folder, Service(Path(folder).resolve()) as service:
        service.start_redis(*redis_flags)
        if processes:
            [service.worker] = service.add_workers(1, processes)
            service.score(Workload("mixed", 8_000, seed=0))
        yield service


def program(name, python=sys.executable):
    """The command for a module of benchmarks/programs."""
    return python, "-m", f"benchmarks.programs.{name}"


def family(process):
    """The ids of a process and its children."""
    return [process.popen.pid, *process.children()]


def cpu_seconds(*pids):
    """The CPU time that these living processes' threads have used."""
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in _threads(pids)) / 1e9


def peak_mib(pid):
    """The most resident memory that a living process has had."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def core_set_aside():
    """Gives a core for `pin`. Meanwhile this process, and all that it starts, keep off that core."""
    cores = os.sched_getaffinity(0)
    aside = max(cores)
    pin([os.getpid()], cores - {aside} or cores)
    try:
        yield {aside}
    finally:
        pin([os.getpid()], cores)


def pin(pids, cores):
    for thread in _threads(pids):
        os.sched_setaffinity(int(thread.name), cores)


def _threads(pids):
    return [thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir()]
