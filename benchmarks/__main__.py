"""Runs the sections that are named, or the usual ones, and prints the figures of docs/performance.md."""

import argparse
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.options import Options
from tests.stack import REDIS_SERVER

USUAL_SECTIONS = ["rivals", "sizing", "fleet", "ledger", "singles", "tables"]
SECTIONS = [*USUAL_SECTIONS, "soak", "dask"]


def main():
    sections, options = _parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it stops its servers
    for name in [name for name in os.environ if name.startswith(("DARTCRANE_", "AWS_"))]:
        del os.environ[name]  # the figures are for the default settings, and no real bucket is touched
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would include compiling
    print(_machine(), f"Seed {options.seed}, scale {options.scale:g}, rounds {options.rounds}.\n")
    for section in sections:
        start = time.monotonic()
        import_module(f"benchmarks.sections.{section}").run(options)
        print(f"({section} took {time.monotonic() - start:.0f} s)\n", file=sys.stderr)


def _parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes; 0.05 is a quick run")
    parser.add_argument("--seed", type=int, default=1, help="chooses the jobs")
    parser.add_argument("--rounds", type=int, default=3, help="how many runs a median is taken from")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="where the rivals section draws its chart")
    parser.add_argument("--dask", default=sys.executable, metavar="PYTHON", help="one that has Dask")
    given = parser.parse_args()
    if unknown := [name for name in given.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    if given.scale <= 0 or given.rounds < 1:
        parser.error("--scale and --rounds must be above 0")
    if sys.platform != "linux" or not (REDIS_SERVER and shutil.which("curl") and shutil.which("wrk")):
        parser.error("the benchmarks need Linux, with redis-server, curl and wrk on PATH")
    options = Options(given.scale, given.seed, given.rounds, given.chart, given.dask)
    return given.sections or USUAL_SECTIONS, options


def _machine():
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip("\t: ")
    redis = subprocess.check_output([REDIS_SERVER, "--version"], text=True).partition("v=")[2].split()[0]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor or platform.machine()}; "
        f"Python {platform.python_version()}, Redis {redis}, Celery {version('celery')}."
    )


if __name__ == "__main__":
    main()
