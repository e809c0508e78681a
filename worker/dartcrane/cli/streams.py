"""Standard input and output, either of which a shell may have closed."""

import sys
from typing import IO, TextIO

from dartcrane.errors import InputError, OutputError


def standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise InputError("standard input is closed; name a file instead")
    return open(sys.stdin.fileno(), "rb", closefd=False)


def standard_output() -> TextIO:
    if sys.stdout is None:
        raise OutputError("standard output is closed, so there is nowhere to write")
    return sys.stdout
