"""Runs luacheck on each script as Redis gets it, with the shared files in front."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dartcrane.store import scripts

OPTIONS = [
    "--std",
    "lua51",
    "--read-globals",
    "redis",
    "cjson",
    "ARGV",
    "KEY",
    "--max-line-length",
    "110",
    "--quiet",
]


def main():
    with TemporaryDirectory() as folder:
        for file in scripts.LUA.glob("*.lua"):
            Path(folder, file.name).write_text(scripts.source(file.stem))
        # No script uses every shared function.
        command = ["luacheck", ".", *OPTIONS, "--ignore", *(f"211/{name}" for name in shared_names())]
        return subprocess.run(command, cwd=folder).returncode


def shared_names():
    lines = [line for file in scripts.LUA.glob("shared/*.lua") for line in file.read_text().splitlines()]
    declared = [
        line.removeprefix("local ").removeprefix("function ") for line in lines if line.startswith("local ")
    ]
    return ["FORMAT_VERSION", *(line.replace("(", " ").split()[0] for line in declared)]


if __name__ == "__main__":
    sys.exit(main())
