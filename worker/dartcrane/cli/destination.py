"""Where outcomes go: a file that is whole or absent, a pipe, or a terminal."""

import gzip
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import click

from dartcrane.chunk import Block, Output
from dartcrane.cli.monitor import Monitor
from dartcrane.cli.wording import harmless
from dartcrane.errors import DartcraneError, OutputError
from dartcrane.formats.output import encode_outcomes, names


class Destination:
    def __init__(
        self, output: str | None, format_name: names.OutputFormat | None, source: str | None = None
    ) -> None:
        self._path = None if output in (None, "-", "/dev/stdout") else Path(output or "")
        self._is_terminal = self._path is None and sys.stdout.isatty()
        self.is_piped = self._path is None and not self._is_terminal and not sys.stdout.seekable()
        self._as_table = self._is_terminal and format_name is None
        self._format = format_name or names.output_format(output or "")
        if self._is_terminal and format_name == "xlsx":
            raise OutputError("a workbook cannot be shown on a terminal; name a file with -o")
        with suppress(OSError):  # if either is missing, they are not one file
            written = self._path.stat() if self._path else os.fstat(sys.stdout.fileno())
            if source and stat.S_ISREG(written.st_mode):
                read = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
                if os.path.samestat(read, written):
                    where = repr(output) if self._path else "standard output"
                    raise OutputError(f"{where} is the input; name another file for the outcomes")

    def write(self, blocks: Iterable[bytes], monitor: Monitor) -> None:
        if self._is_terminal:
            for text in self._for_terminal(blocks):
                with monitor.bar_hidden():
                    click.echo(text, nl=False)
            return
        try:
            with self._opened() as file:
                for piece in encode_outcomes(
                    (Block("jsonl", lines) for lines in blocks), self._format, Output()
                ):
                    file.write(piece)
                    file.flush()
        except (BrokenPipeError, DartcraneError):
            raise
        except OSError as error:
            where = repr(str(self._path)) if self._path else "the outcomes"
            raise OutputError(f"cannot write {where}: {error.strerror}") from None

    def _for_terminal(self, blocks: Iterable[bytes]) -> Iterator[str]:
        from dartcrane.cli.table import table  # loads Rich

        if self._as_table:
            return table(blocks)
        pieces = encode_outcomes((Block("jsonl", lines) for lines in blocks), self._format, Output())
        return (harmless(piece.decode("utf-8-sig").replace("\r\n", "\n")) for piece in pieces)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes] | gzip.GzipFile]:
        if self._path is None:
            yield sys.stdout.buffer
        elif self._path.suffix.lower() == ".gz":
            with _whole_or_absent(self._path) as file, gzip.GzipFile("", "wb", 1, file) as packed:
                yield packed
        else:
            with _whole_or_absent(self._path) as file:
                yield file


@contextmanager
def _whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd"))):
        with path.open("wb") as file:  # a device or a pipe cannot be replaced
            yield file
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
