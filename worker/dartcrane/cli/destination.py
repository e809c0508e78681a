"""Where outcomes go: a file that is whole or absent, a pipe, or a terminal."""

import gzip
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import click

from dartcrane.chunk import Block, Output
from dartcrane.cli.monitor import Monitor
from dartcrane.cli.streams import standard_input, standard_output
from dartcrane.cli.wording import harmless
from dartcrane.errors import DartcraneError, OutputError
from dartcrane.formats.output import encode_outcomes
from dartcrane.formats.output.names import OutputFormat, output_format


class Destination:
    def __init__(self, name: str | None, chosen: OutputFormat | None, sources: Sequence[str] = ()) -> None:
        if name and "://" in name:
            raise OutputError("-o names a local file; workers write a folder in storage with --to")
        self.format = chosen or output_format(name or "")
        self._path = None if name is None or name in ("-", "/dev/stdout") else Path(name)
        self._is_terminal = self._path is None and standard_output().isatty()
        self.is_piped = self._path is None and not self._is_terminal and not standard_output().seekable()
        self._as_table = self._is_terminal and chosen is None
        if self._is_terminal and chosen in ("xlsx", "parquet"):
            raise OutputError(f"{chosen} cannot be shown on a terminal; name a file with -o")
        for source in sources:
            with suppress(OSError):  # if either is missing, they are not one file
                self._check_apart(source)

    def write(self, blocks: Iterable[Block], output: Output, monitor: Monitor) -> None:
        pieces = encode_outcomes(blocks, self.format, output)
        if self._is_terminal:
            for text in self._for_terminal(pieces, output):
                with monitor.bar_hidden():
                    click.echo(text, nl=False)
            return
        try:
            with self._opened() as file:
                for piece in pieces:
                    file.write(piece)
                    file.flush()
        except (BrokenPipeError, DartcraneError):
            raise
        except OSError as error:
            where = repr(str(self._path)) if self._path else "the outcomes"
            raise OutputError(f"cannot write {where}: {error.strerror or error}") from None

    def _check_apart(self, source: str) -> None:
        written = self._path.stat() if self._path else os.fstat(standard_output().fileno())
        if not stat.S_ISREG(written.st_mode):
            return
        read = os.fstat(standard_input().fileno()) if source == "-" else Path(source).stat()
        if os.path.samestat(read, written) or (self._path and _is_read_with(self._path, Path(source))):
            where = repr(str(self._path)) if self._path else "standard output"
            raise OutputError(f"{where} is the input; name another file for the outcomes")

    def _for_terminal(self, pieces: Iterable[bytes], output: Output) -> Iterator[str]:
        from dartcrane.cli.table import table  # loads Rich

        if self._as_table:
            return table(pieces, keep=output.keep)
        return (harmless(piece.decode("utf-8-sig").replace("\r\n", "\n")) for piece in pieces)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes] | gzip.GzipFile]:
        if self._path is None:
            yield standard_output().buffer
        elif self._path.suffix.lower() == ".gz":
            with _whole_or_absent(self._path) as file, gzip.GzipFile("", "wb", 1, file) as packed:
                yield packed
        else:
            with _whole_or_absent(self._path) as file:
                yield file


def _is_read_with(file: Path, folder: Path) -> bool:
    file, folder = file.resolve(), folder.resolve()
    if not file.is_relative_to(folder):
        return False
    return not any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)


@contextmanager
def _whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd"))):
        with path.open("wb") as file:  # a device or a pipe cannot be replaced
            yield file
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.part")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
