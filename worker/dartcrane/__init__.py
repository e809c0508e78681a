"""Score dart and crane puzzle jobs in bulk, through Celery and Redis."""

from importlib import import_module
from typing import TYPE_CHECKING

from dartcrane.errors import DartcraneError

if TYPE_CHECKING:
    from dartcrane.client.async_batch import AsyncBatch
    from dartcrane.client.asynchronous import AsyncClient
    from dartcrane.client.batch import Batch
    from dartcrane.client.sync import Client
    from dartcrane.direct import score_crane, score_dart

__all__ = ["AsyncBatch", "AsyncClient", "Batch", "Client", "DartcraneError", "score_crane", "score_dart"]

# Imported on first use, so that producers never load Numba and `--help` loads next to nothing.
_MODULES = {
    "AsyncBatch": "client.async_batch",
    "AsyncClient": "client.asynchronous",
    "Batch": "client.batch",
    "Client": "client.sync",
    "score_crane": "direct",
    "score_dart": "direct",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'dartcrane' has no attribute {name!r}")
        import_module("dartcrane_schemas")  # whole, since threads that raced to load its parts could fail
        return getattr(import_module(f"dartcrane.{_MODULES[name]}"), name)
