"""The real worker, with traps on chosen jobs: `python -m tests.reliability.rigged FOLDER SKEW worker`.

A file `FOLDER/ID.crash` makes job ID end its process, every time. `ID.hold` stops the first process
that meets the job until the file is removed; that process's id is then in `ID.held`. `ID.slow`
holds the seconds that the job takes. SKEW is how far this host's clock is off, in seconds.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from dartcrane import cli, scoring
from dartcrane.store import work

LEASE_SECONDS = 1.5


def spring(trap):
    if trap.suffix == ".crash":
        os.kill(os.getpid(), signal.SIGKILL)
    elif trap.suffix == ".slow":
        time.sleep(float(trap.read_text()))
    elif trap.suffix == ".hold":
        with suppress(FileExistsError):
            trap.with_suffix(".held").symlink_to(str(os.getpid()))
            while trap.exists():
                time.sleep(0.01)


def main():
    traps, skew = Path(sys.argv.pop(1)), float(sys.argv.pop(1))
    real_score, real_time = scoring.score_chunk, time.time

    def score_chunk(chunk):
        for trap in traps.iterdir():
            if f'"{trap.stem}"'.encode() in bytes(chunk.data):
                spring(trap)
        return real_score(chunk)

    scoring.score_chunk = score_chunk
    time.time = lambda: real_time() + skew
    work.LEASE_SECONDS = LEASE_SECONDS
    cli.main()


if __name__ == "__main__":
    main()
