"""Files in S3, Google Cloud Storage or Azure, through obstore. Credentials come from the environment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from tempfile import TemporaryFile
from typing import IO, Any

from obstore import exceptions
from obstore.store import from_url

from dartcrane.errors import FileAccessError, InputError, StorageUnavailableError
from dartcrane.storage.files import File, Patience, Reader

_FETCH_BYTES = 8 << 20
_NOT_FOUND = (FileNotFoundError, exceptions.NotFoundError)


def is_folder(url: str) -> bool:
    """A name that is no object's stands for those that start with it and a slash."""
    store, key = _located(url)
    if not key:
        return True
    with _our_errors(url):
        return not _exists(store, key) and not is_empty(url)


def describe(url: str, name: str) -> File:
    store, key = _located(url)
    with _our_errors(name):
        try:
            return _as_file(store.head(key), url, name)
        except _NOT_FOUND:
            raise InputError(f"cannot read {name!r}: there is no such file") from None


def walk(url: str, name: str) -> Iterator[File]:
    store, key = _located(url)
    with _our_errors(name):
        listed = sorted(store.list(key or None).collect(), key=lambda found: found["path"])
    folders = {found["path"].rpartition("/")[0] for found in listed}
    for found in listed:
        below = found["path"].removeprefix(key).removeprefix("/")
        is_hidden = any(step.startswith((".", "_")) for step in below.split("/"))
        if below and not is_hidden and found["path"] not in folders:  # consoles mark a folder with an object
            yield _as_file(found, f"{url}/{below}", f"{url}/{below}")


def is_empty(url: str) -> bool:
    store, key = _located(url)
    with _our_errors(url):
        first_page: list[Any] = next(store.list(key or None, chunk_size=2), [])
    return all(found["path"] == key for found in first_page)


class CloudReader(Reader):
    def __init__(self, file: File, patiently: Patience) -> None:
        super().__init__(file, patiently)
        self._start, self._fetched = 0, memoryview(b"")

    def expect(self, start: int, end: int) -> None:
        self._patiently(lambda: self._fetch(start, end))

    def _read(self, start: int, size: int) -> bytes:
        if not size:
            return b""
        if not self._start <= start <= start + size <= self._start + len(self._fetched):
            # Only a reader that goes straight on is served ahead.
            goes_on = self._start < start <= self._start + len(self._fetched)
            self._fetch(start, start + (max(size, _FETCH_BYTES) if goes_on else size))
        return bytes(self._fetched[start - self._start : start - self._start + size])

    def _fetch(self, start: int, end: int) -> None:
        store, key = _located(self.file.url)
        options = {"range": (start, min(end, self.file.size)), "if_match": self.file.version}
        self._fetched = memoryview(b"")
        with _our_errors(self.name):
            try:
                reply = store.get(key, options=options)
                if (reply.meta["size"], reply.meta["e_tag"]) != (self.file.size, self.file.version):
                    raise self.file.changed()
                self._start, self._fetched = start, memoryview(reply.bytes())
            except _NOT_FOUND:
                raise self.file.vanished() from None
            except exceptions.PreconditionError:
                raise (self.file.changed() if _exists(store, key) else self.file.vanished()) from None
            except exceptions.GenericError as error:
                if "416 Range Not Satisfiable" in str(error):
                    raise self.file.changed() from None
                raise


@contextmanager
def creating(folder_url: str, name: str, patiently: Patience) -> Iterator[IO[bytes]]:
    """A new file, which appears whole or not at all. If one of that name is there already, it stays."""
    store, key = _located(f"{folder_url}/{name}")

    def upload() -> None:
        file.seek(0)
        with _our_errors(folder_url):
            if not _exists(store, key):
                store.put(key, file, max_concurrency=2)

    with TemporaryFile() as file:
        yield file
        patiently(upload)


def _exists(store: Any, key: str) -> bool:
    try:
        store.head(key)
    except _NOT_FOUND:
        return False
    return True


def _as_file(found: Any, url: str, name: str) -> File:
    return File(name, url, found["size"], found["e_tag"])


def _located(url: str) -> tuple[Any, str]:
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    with _our_errors(url):
        return _store(f"{scheme}://{bucket}", os.getpid()), key


@cache
def _store(bucket_url: str, process_id: int) -> Any:
    """Each process has its own, since a client that is carried through a fork hangs."""
    # The endpoints that it finds by itself are all HTTPS, so plain HTTP is only ever one that the user named.
    limits: Any = {"allow_http": True, "connect_timeout": "3s", "read_timeout": "10s", "timeout": "1h"}
    retries: Any = {"max_retries": 1, "retry_timeout": timedelta(seconds=5)}  # the callers go on from there
    return from_url(bucket_url, client_options=limits, retry_config=retries)


@contextmanager
def _our_errors(name: str) -> Iterator[None]:
    """obstore's messages quote the server's whole reply, which can name a key. None is passed on."""
    try:
        yield
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
        raise FileAccessError(f"access to {name!r} is denied; check the storage's credentials") from None
    except (exceptions.InvalidPathError, ValueError):
        raise FileAccessError(f"{name!r} is no valid name in a bucket") from None
    except (exceptions.BaseError, OSError) as error:
        words = str(error)
        if "403 Forbidden" in words or "401 Unauthorized" in words:
            raise FileAccessError(f"access to {name!r} is denied; check the storage's credentials") from None
        if "404 Not Found" in words or isinstance(error, _NOT_FOUND):
            raise FileAccessError(f"the bucket of {name!r} does not exist") from None
        raise StorageUnavailableError(f"the storage of {name!r} does not answer, or is not set up") from None
