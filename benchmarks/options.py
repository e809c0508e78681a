"""What the command line tells every section."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.workloads import SIZES, Workload

LONG_RUN_SECONDS = 2.5


@dataclass(frozen=True)
class Options:
    scale: float
    seed: int
    rounds: int
    chart: Path | None
    dask_python: str

    def scaled(self, count):
        return max(10, round(count * self.scale))

    def workload(self, name, count=None):
        """So many jobs, or the workload's usual number, times the scale."""
        return Workload(name, self.scaled(count or SIZES[name]), self.seed)

    def in_turns(self, contenders, once=()):
        """Each contender's run of median `seconds`. They take turns. A long one runs `once` too."""
        runs = {name: [measure()] for name, measure in contenders.items()}
        for _ in range(self.rounds - 1):
            for name, measure in contenders.items():
                if name not in once and runs[name][0].seconds < LONG_RUN_SECONDS:
                    runs[name].append(measure())
        return {name: _middle(its_runs) for name, its_runs in runs.items()}


def _middle(runs):
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
