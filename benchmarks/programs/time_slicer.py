"""time_slicer SLICES GROUP...: lets each process group run for one slice of time in every SLICES.

Signals do it, because cgroups need root. A slice that has no group goes unused.
"""

import os
import signal
import sys
import time
from itertools import count

SLICE_SECONDS = 0.01

if __name__ == "__main__":
    slices, *groups = map(int, sys.argv[1:])
    for group in groups:
        os.killpg(group, signal.SIGSTOP)
    print("ready", flush=True)
    for turn in count():
        if turn % slices < len(groups):
            os.killpg(groups[turn % slices], signal.SIGCONT)
            time.sleep(SLICE_SECONDS)
            os.killpg(groups[turn % slices], signal.SIGSTOP)
        else:
            time.sleep(SLICE_SECONDS)
