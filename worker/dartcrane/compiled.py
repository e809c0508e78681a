"""Numba's `njit` with a cache, also where neither the install nor the home folder can be written."""

import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    try:
        return cast("Function", njit(cache=True)(function))
    except RuntimeError:  # Numba has found no folder for its cache
        return cast("Function", _cached_in_temporary_folder(function))


def _cached_in_temporary_folder(function: Callable[..., Any]) -> Any:
    settings: Any = config
    usual = settings.CACHE_DIR
    try:
        settings.CACHE_DIR = str(_own_temporary_folder())
        return njit(cache=True)(function)
    except (OSError, RuntimeError):
        return njit(function)  # compiled anew at each start
    finally:
        settings.CACHE_DIR = usual


def _own_temporary_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"dartcrane-numba-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    # The cache is machine code that we will run, so nobody else may have had a hand in it.
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not this user's alone")
    return folder
