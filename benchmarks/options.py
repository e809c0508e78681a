"""What the command line tells every section."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.workloads import SIZES, Workload


@dataclass(frozen=True)
class Options:
    scale: float
    seed: int
    rounds: int
    chart: Path | None

    def scaled(self, count):
        return max(10, round(count * self.scale))

    def workload(self, name, count=None):
        """So many jobs, or the workload's usual number, times the scale."""
        return Workload(name, self.scaled(count or SIZES[name]), self.seed)
