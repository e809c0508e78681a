"""The child process that reads a row group under a limit.

Its argument is a file, and its input a `Group` and a number of bytes.
"""

import pickle
import resource
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from dartcrane.formats.parquet.groups import DAMAGED, TOO_LARGE


def _main() -> int:
    group, limit = pickle.load(sys.stdin.buffer)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is set already
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    try:
        with Path(sys.argv[1]).open("rb") as file:
            for _ in group.unchecked_batches(file):
                pass
    except MemoryError:
        return TOO_LARGE
    except (pa.ArrowException, OSError) as error:
        print(error)
        return TOO_LARGE if "alloc" in str(error) else DAMAGED
    return 0


if __name__ == "__main__":
    sys.exit(_main())
