"""Lists, reads and writes a place, whether it is in a folder or in a bucket."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import IO

from dartcrane.errors import FileAccessError
from dartcrane.storage import local
from dartcrane.storage.files import File, Patience, Reader, Unlisted, at_once
from dartcrane.storage.roots import is_url


def is_folder(url: str) -> bool:
    return bool(_storage(url).is_folder(url))


def is_empty(url: str) -> bool:
    """Whether a folder is empty, or not there."""
    return bool(_storage(url).is_empty(url))


def describe(url: str, name: str) -> File:
    file: File = _storage(url).describe(url, name)
    return file


def walk(url: str, name: str) -> list[File | Unlisted]:
    """A folder's files at any depth and in order of name, without those whose names start with . or _."""
    return list(_storage(url).walk(url, name))


@contextmanager
def reading(file: File, root: str | None = None, patiently: Patience = at_once) -> Iterator[Reader]:
    """No link is followed below the root."""
    if is_url(file.url):
        reader: Reader = _cloud().CloudReader(file, patiently)
    else:
        reader = local.LocalReader(file, root or file.url, patiently)
    with reader:
        try:
            yield reader
        except Exception as error:
            raise reader.failure or error from None
        if reader.failure:
            raise reader.failure


def creating(folder: str, name: str, root: str, patiently: Patience) -> AbstractContextManager[IO[bytes]]:
    """A new file, which appears whole or not at all. If one of that name is there already, it stays."""
    if "/" in name:  # a part is named after its batch's id, which the producer chose
        raise FileAccessError(f"{name!r} is no name of a file")
    if not is_url(folder):
        return local.creating(folder, name, root)
    file: AbstractContextManager[IO[bytes]] = _cloud().creating(folder, name, patiently)
    return file


def _storage(url: str) -> ModuleType:
    return _cloud() if is_url(url) else local


def _cloud() -> ModuleType:
    from dartcrane.storage import cloud  # slow to load

    return cloud
