"""Settings of the process that make a command quicker. A library could not take them for its user."""

import gc
import os
import sys


def tune() -> None:
    gc.set_threshold(100_000)  # collecting while modules load costs a tenth of a short run
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's threads spin as it loads, and we use none
    sys.meta_path.insert(0, _WithoutPandas())
    _reuse_large_blocks()


def _reuse_large_blocks() -> None:
    """Once glibc has freed a block this large, it reuses chunks' memory instead of mapping it anew."""
    bytes(24 << 20)


class _WithoutPandas:
    """Arrow loads pandas wherever it is installed, which takes a quarter of a second."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command line does without pandas", name=name)
