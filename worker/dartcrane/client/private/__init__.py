"""A private Redis and worker, for `dartcrane score` when no Redis is named."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from dartcrane.errors import RedisUnavailableError


@contextmanager
def private_stack(storage: Sequence[str] = ()) -> Iterator[str]:
    """The URL of a Redis that only this user can reach, with a worker on its way up.

    `storage` is the worker's roots, as folders or storage URLs. It has no others.
    """
    environment = os.environ | {"DARTCRANE_STORAGE": ",".join(map(_as_url, storage))}
    # -P keeps a user's own modules in the current folder from shadowing those that we import.
    command = [sys.executable, "-P", "-m", "dartcrane.client.private.keeper"]
    pipe = subprocess.PIPE
    with (
        TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=environment, start_new_session=True
        ) as keeper,
    ):
        assert keeper.stdout
        try:
            url = keeper.stdout.readline().strip()
            if not url:
                raise RedisUnavailableError("it did not start")
            yield url
        except RedisUnavailableError as error:
            keeper.communicate()
            if not keeper.returncode:
                raise
            log.seek(0)
            last_words = [line.strip() for line in log if line.strip()][-2:] or [str(error)]
            raise RedisUnavailableError("; before that: ".join(reversed(last_words))) from None


def _as_url(root: str) -> str:
    """The worker runs in another folder, and its setting takes a comma for the end of a root."""
    if "://" in root:
        return root.replace(",", "%2C")
    return Path(root).absolute().as_uri()
