"""Starts the service, and measures whole processes."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.checks import check_file
from benchmarks.files import job_file
from benchmarks.workloads import Workload
from tests.stack import DARTCRANE, Stack, environment

HERE = Path(__file__).parent
PROCESSES = 2  # of every worker and pool, ours and the rivals'
_LONGEST_SECONDS = 600


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str


class Service(Stack):
    """A private Redis at `url`. Once `start_warm_worker` has run, it has a `worker`."""

    def start_warm_worker(self, processes=PROCESSES):
        self.worker = self.start_worker(processes)
        self.score(Workload("mixed", 8_000, seed=0))
        return self.worker

    def measure(self, *command, exit_code=0, **settings):
        """Run a command to its end, with DARTCRANE_REDIS_URL naming this Redis."""
        env = environment(**{"redis_url": self.url} | settings)
        stopwatch = [sys.executable, "-I", "-S", HERE / "stopwatch.py"]
        process = self.start(*stopwatch, *command, env=env, cwd=HERE.parent, stdout=subprocess.PIPE)
        figures = process.popen.communicate(timeout=_LONGEST_SECONDS)[0].split()
        output = process.log.read_text(errors="replace")
        if not figures or int(figures[-1]) != exit_code:
            raise SystemExit(
                f"{' '.join(map(str, command))} did not exit with {exit_code}:\n{output[-2000:]}"
            )
        return Run(*map(float, figures[:-1]), output)

    def score(self, workload, source=None, output_format="jsonl", **settings):
        """Measure `dartcrane score` from file to file, and check its outcomes."""
        has_bad_jobs = any("bad" in job for job in workload.sample())
        with self.outcomes_of(workload, output_format) as out:
            command = [DARTCRANE, "score", source or job_file(workload), "-o", out]
            return self.measure(*command, exit_code=int(has_bad_jobs), **settings)

    def run_script(self, workload):
        """Measure the multiprocessing script, and check its outcomes."""
        with self.outcomes_of(workload) as out:
            return self.measure(*program("pool_script"), job_file(workload), out, PROCESSES)

    @contextmanager
    def outcomes_of(self, workload, extension="jsonl"):
        """A path to write the workload's outcomes to. When the block ends they are checked, and deleted."""
        path = self.folder / f"outcomes.{extension}"
        yield path
        check_file(workload, path)
        path.unlink()


@contextmanager
def running_service(*redis_flags, processes=PROCESSES):
    """A Redis and, unless `processes` is 0, a worker that has already scored some jobs."""
    with TemporaryDirectory(prefix="dartcrane-bench-") as folder, Service(Path(folder)) as service:
        service.start_redis(*redis_flags)
        if processes:
            service.start_warm_worker(processes)
        yield service


def program(name):
    """The command for a module of benchmarks/programs."""
    return sys.executable, "-m", f"benchmarks.programs.{name}"


def cpu_seconds(*pids):
    """The CPU time that these living processes' threads have used."""
    threads = [thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir()]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def peak_mib(pid):
    """The most resident memory that a living process has had."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
