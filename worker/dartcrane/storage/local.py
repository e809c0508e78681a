"""Files in a folder of this machine, or one that it has mounted."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from dartcrane.errors import FileAccessError, InputError, StorageUnavailableError
from dartcrane.storage.files import File, Patience, Reader, Unlisted

# What a network folder or a full disk says, and may stop saying.
_PASSING = {
    errno.EIO,
    errno.ESTALE,
    errno.ETIMEDOUT,
    errno.ENOTCONN,
    errno.EHOSTDOWN,
    errno.ENOSPC,
    errno.EDQUOT,
}
_PASSING |= {errno.EMFILE, errno.ENFILE}
_UNFINISHED = ".dartcrane-"


def is_folder(url: str) -> bool:
    return Path(url).is_dir()


def describe(url: str, name: str) -> File:
    try:
        found = Path(url).stat()
    except OSError as error:
        raise InputError(f"cannot read {name!r}: {error.strerror}") from None
    if not stat.S_ISREG(found.st_mode):
        raise InputError(f"cannot read {name!r}: it is not a regular file")
    if not os.access(url, os.R_OK):
        raise InputError(f"cannot read {name!r}: {os.strerror(errno.EACCES)}")
    return File(name, url, found.st_size, _version(found))


def walk(url: str, name: str, above: tuple[str, ...] = ()) -> Iterator[File | Unlisted]:
    """Each file at any depth, or why it cannot be listed. Links are followed, but not in a circle."""
    try:
        entries = [entry for entry in os.scandir(url) if not entry.name.startswith((".", "_"))]
    except OSError as error:
        raise InputError(f"cannot list {name!r}: {error.strerror}") from None
    # As a bucket sorts them: a folder's name ends with its slash.
    for entry in sorted(entries, key=lambda entry: f"{entry.name}/" if is_folder(entry.path) else entry.name):
        its_url = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
        its_name = f"{name.removesuffix('/')}/{entry.name}"
        try:
            if not is_folder(its_url):
                yield describe(its_url, its_name)
            elif its_url not in (*above, url):
                yield from walk(its_url, its_name, (*above, url))
        except InputError as error:
            yield Unlisted(its_name, its_url, error)


def is_empty(url: str) -> bool:
    path = Path(url)
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


class LocalReader(Reader):
    def __init__(self, file: File, root: str, patiently: Patience) -> None:
        super().__init__(file, patiently)
        self._root = root
        self._descriptor: int | None = None

    def close(self) -> None:
        self._let_go()
        super().close()

    def _let_go(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _read(self, start: int, size: int) -> bytes:
        try:
            if self._descriptor is None:
                self._descriptor = self._open()
            data = os.pread(self._descriptor, size, start)
            found = os.fstat(self._descriptor)
        except OSError as error:
            self._let_go()
            raise self._as_ours(error) from None
        if not found.st_nlink and not Path(self.file.url).exists():
            raise self.file.vanished()
        if (found.st_size, _version(found)) != (self.file.size, self.file.version):
            raise self.file.changed()
        return data

    def _open(self) -> int:
        path = Path(self.file.url)
        root = min(Path(self._root), path.parent)  # the root may be the file itself
        with _entered(root, path.parent, create=False) as folder:
            # A pipe that was put in the file's place would block a plain open.
            return os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)

    def _as_ours(self, error: OSError) -> Exception:
        if error.errno in _PASSING:
            return StorageUnavailableError(f"cannot read {self.name!r}: {error.strerror}")
        if error.errno == errno.ENOENT:
            return self.file.vanished()
        if error.errno == errno.EACCES:
            return FileAccessError(f"the worker cannot read {self.name!r}: {error.strerror}")
        return self.file.changed()


@contextmanager
def creating(folder_url: str, name: str, root: str) -> Iterator[IO[bytes]]:
    """A new file, which appears whole or not at all. If one of that name is there already, it stays."""
    temporary = f"{_UNFINISHED}{name}.{secrets.token_hex(4)}"
    try:
        with _entered(Path(root), Path(folder_url), create=True) as folder:
            descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    yield file
                    file.flush()
                    os.fsync(descriptor)  # the ledger is about to say that it is there
                # A hard link would refuse by itself, but many network folders have none.
                if not os.access(name, os.F_OK, dir_fd=folder, follow_symlinks=False):
                    os.rename(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(temporary, dir_fd=folder)
            os.fsync(folder)
    except OSError as error:
        kind = StorageUnavailableError if error.errno in _PASSING else FileAccessError
        raise kind(f"cannot write to {folder_url!r}: {error.strerror}") from None


def remove_unfinished(folder_url: str, root: str, mark: str) -> None:
    """Remove what killed workers left of the files whose names hold the mark."""
    with suppress(OSError), _entered(Path(root), Path(folder_url), create=False) as folder:
        for entry in os.scandir(folder):
            if entry.name.startswith(_UNFINISHED) and mark in entry.name:
                os.unlink(entry.name, dir_fd=folder)


@contextmanager
def _entered(root: Path, folder: Path, *, create: bool) -> Iterator[int]:
    """The folder's descriptor. No link is followed below the root, not even one made since the check."""
    with ExitStack() as opened:
        try:
            descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            raise StorageUnavailableError(f"the root {str(root)!r} is not there") from None
        opened.callback(os.close, descriptor)
        for step in folder.relative_to(root).parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(step, dir_fd=descriptor)
            descriptor = os.open(step, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
            opened.callback(os.close, descriptor)
        yield descriptor


def _version(found: os.stat_result) -> str:
    # The time of the last write can be set back, as by `cp -p`. That of the last change cannot.
    return f"{found.st_mtime_ns}-{found.st_ctime_ns}"
