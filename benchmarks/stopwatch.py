"""stopwatch.py COMMAND...: runs it, and prints its seconds, CPU seconds, peak MiB and exit code.

Linux starts a process's peak memory at its parent's, so the parent has to be as small as this.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    output_to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=output_to_stderr)
    _, status, usage = os.wait4(child, 0)
    seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(seconds, cpu_seconds, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
