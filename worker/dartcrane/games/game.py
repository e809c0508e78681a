"""What a game gives to scoring, and the forms in which scoring gives it many jobs at once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dartcrane.compiled import compiled

Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int32 | np.int8]
Integers = NDArray[np.int64]

END = 0  # the byte after each text
CEILING = 10**9  # larger numbers in a list are read as this, so they stay out of range and never wrap round


def mask_of(flags: list[bool]) -> Mask:
    return np.frombuffer(bytearray(flags), np.bool_)  # three times as quick as `np.array`


def read_only(data: Bytes) -> Bytes:
    """Numba compiles a loop anew for an array that can be written, so texts never can."""
    data.flags.writeable = False
    return data


class Texts(NamedTuple):
    """A field of type `str`: the jobs' texts in UTF-8, each followed by END, which none of them holds."""

    data: Bytes
    size: int

    def where(self, wanted: Mask) -> "Texts":
        return Texts(read_only(_wanted_texts(self.data, wanted)), int(np.count_nonzero(wanted)))

    def listed(self) -> list[str]:
        return self.data.tobytes().decode(errors="replace").split(chr(END))[:-1]


@compiled
def _wanted_texts(data: Bytes, wanted: Mask) -> Bytes:
    out = np.empty(len(data), np.uint8)
    at = job = 0
    for byte in data:
        out[np.uint64(at)] = byte
        at += wanted[np.uint64(job)]
        job += byte == END
    return out[:at]


class Lists(NamedTuple):
    """A field of type `list[int]` or `list[list[int]]`. All but `numbers` have an entry for each job."""

    numbers: Numbers
    starts: Integers  # where in `numbers` its own are
    ends: Integers
    rows: Integers  # 1 for a flat list
    shortest: Integers  # of its rows
    longest: Integers
    lowest: Integers  # of its numbers; both are 0 where it has none
    highest: Integers

    def where(self, wanted: Mask) -> "Lists":
        places = np.flatnonzero(wanted)
        return Lists(self.numbers, *(measure[places] for measure in self[1:]))


@dataclass(frozen=True)
class Game:
    """Its functions take the fields of its model by name: as `Texts`, `Lists`, or `Integers` for an `int`."""

    kind: str
    screen: Callable[..., Mask]  # which jobs are plainly valid; it also takes `relaxed`
    solve: Callable[..., Integers]  # the results of valid jobs
    steps: Callable[..., dict[str, Any]]  # how the result of one valid job comes about
    draw: Callable[..., Iterable[str]]  # takes what `steps` gave, by name, and gives lines of Rich's markup
