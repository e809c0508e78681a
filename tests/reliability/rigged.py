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

from dartcrane import scoring
from dartcrane.cli import main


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


def score_chunk(chunk, real=scoring.score_chunk):
    for trap in traps.iterdir():
        if f'"{trap.stem}"'.encode() in chunk.data:
            spring(trap)
    return real(chunk)


if __name__ == "__main__":
    traps, skew = Path(sys.argv.pop(1)), float(sys.argv.pop(1))
    scoring.score_chunk = score_chunk
    time.time = lambda real=time.time: real() + skew
    main()
