"""Runs the sections that are named, or all of them, and prints their tables as Markdown."""

import argparse
import os
import platform
import signal
import subprocess
import sys
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.options import Options
from tests.stack import REDIS_SERVER

# Each is a module here with a function `run(options)`.
SECTIONS = [
    "rivals",
    "spellings",
    "formats",
    "latency",
    "fairness",
    "capacity",
    "memory",
    "gateway",
]


def main():
    sections, options = _parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it stops its servers
    for name in [name for name in os.environ if name.startswith("DARTCRANE_")]:
        del os.environ[name]  # the figures are for the default settings
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would include compiling
    print(_machine(), f"Seed {options.seed}, scale {options.scale:g}, rounds {options.rounds}.\n")
    for section in sections:
        print(f"## {section.capitalize()}\n", flush=True)
        start = time.monotonic()
        import_module(f"benchmarks.{section}").run(options)
        print(f"({section} took {time.monotonic() - start:.0f} s)\n", file=sys.stderr)


def _parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes; 0.05 is a quick run")
    parser.add_argument("--seed", type=int, default=1, help="chooses the jobs")
    parser.add_argument("--rounds", type=int, default=3, help="how many runs a median is taken from")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="where the rivals section draws its chart")
    given = parser.parse_args()
    if unknown := [name for name in given.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    if given.scale <= 0 or given.rounds < 1:
        parser.error("--scale and --rounds must be above 0")
    if not REDIS_SERVER or sys.platform != "linux":
        parser.error("the benchmarks need Linux, with redis-server on PATH")
    return given.sections or SECTIONS, Options(given.scale, given.seed, given.rounds, given.chart)


def _machine():
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip("\t: ")
    redis = subprocess.check_output([REDIS_SERVER, "--version"], text=True).partition("v=")[2].split()[0]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor or platform.machine()}; "
        f"Python {platform.python_version()}, Redis {redis}, Celery {version('celery')}."
    )


if __name__ == "__main__":
    main()
