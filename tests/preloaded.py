"""What `forked.py` has loaded before it forks. Nothing here reads a setting."""

import gc
from importlib import import_module

from dartcrane import scoring

for name in (
    "dartcrane.cli",
    "dartcrane.cli.status",
    "dartcrane.client.sync",
    "dartcrane.formats.csv.reading",
    "dartcrane.gateway",
    "dartcrane.scoring.arrow_columns",
    "dartcrane.broker.backend",
    "dartcrane.worker.consumer",
    "dartcrane.worker.tasks",
):
    import_module(name)
scoring.warm_up()
gc.freeze()
