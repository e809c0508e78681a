"""A file as it was listed, and as the readers of formats see it."""

import io
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from dartcrane.errors import DartcraneError, FileAccessError, InputError

Reply = TypeVar("Reply")


class File(Struct, frozen=True):
    name: str  # as the user would call it
    url: str  # a storage URL, or an absolute path with no link in it
    size: int
    version: str

    def changed(self) -> FileAccessError:
        return FileAccessError(f"{self.name!r} has changed since it was submitted; submit it again")

    def vanished(self) -> FileAccessError:
        return FileAccessError(f"{self.name!r} has vanished since it was submitted")


class Unlisted(NamedTuple):
    """A name that is no regular file's. Without an error, it may still be read from start to end."""

    name: str
    url: str
    error: InputError | None = None


class Patience(Protocol):
    """Runs one call to the storage, and decides for how long to try again if that does not answer."""

    def __call__(self, step: Callable[[], Reply], /) -> Reply: ...


def at_once(step: Callable[[], Reply]) -> Reply:
    return step()


class Reader(io.RawIOBase):
    """A seekable binary file. Every read checks that it is still the version that was listed."""

    def __init__(self, file: File, patiently: Patience) -> None:
        self.file = file
        self.name = file.name
        self.failure: DartcraneError | None = None  # a library may wrap it in an error of its own
        self.reached = 0  # where the last read ended
        self._patiently = patiently
        self._place = 0

    def read_at(self, start: int, size: int) -> bytes:
        size = max(min(size, self.file.size - start), 0)
        self.reached = start + size
        try:
            return self._patiently(lambda: self._read(start, size))
        except DartcraneError as error:
            self.failure = error
            raise

    def expect(self, start: int, end: int) -> None:
        """Says that these bytes will be read more than once."""

    def _read(self, start: int, size: int) -> bytes:
        raise NotImplementedError

    def read(self, size: int = -1) -> bytes:
        data = self.read_at(self._place, self.file.size if size < 0 else size)
        self._place += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._place, io.SEEK_END: self.file.size}
        self._place = max(origins[whence] + offset, 0)
        return self._place

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
