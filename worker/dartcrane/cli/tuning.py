"""Settings of the process that make a command quicker. A library could not take them for its user."""

import gc
import os
import sys


def tune(*, is_gateway: bool) -> None:
    gc.set_threshold(100_000)  # collecting while modules load costs a tenth of a short run
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's threads spin as it loads, and we use none
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")  # Arrow reuses its memory: 5% of reading Parquet
    sys.meta_path.insert(0, _Without("pandas"))  # Arrow would load it, which takes a quarter of a second
    if not is_gateway:  # FastAPI needs this one, and so redis-py finds it and spends 30 ms on it
        sys.meta_path.insert(0, _Without("opentelemetry"))
    _reuse_large_blocks()


def _reuse_large_blocks() -> None:
    """Once glibc has freed a block this large, it reuses chunks' memory instead of mapping it anew."""
    bytes(24 << 20)


class _Without:
    """Hides a package that libraries load wherever it is installed, and do without where it is not."""

    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, *_: object) -> None:
        if name == self._package:
            raise ModuleNotFoundError(f"the command line does without {name}", name=name)
