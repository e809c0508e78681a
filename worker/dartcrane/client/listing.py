"""The files that some paths, folders and storage URLs stand for."""

import os
from collections.abc import Iterator
from pathlib import PurePath

from dartcrane.errors import FileAccessError, InputError
from dartcrane.storage import places
from dartcrane.storage.files import File, Unlisted
from dartcrane.storage.roots import Roots, is_url, resolved

Place = str | os.PathLike[str]
Listed = File | Unlisted

_NAMES_TRIED = 100


def as_places(given: object) -> list[str] | None:
    """None if it is no place or list of places, but the jobs themselves."""
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)]
    if (
        isinstance(given, list | tuple)
        and given
        and all(isinstance(item, str | os.PathLike) for item in given)
    ):
        return [os.fspath(item) for item in given]
    return None


class Listing:
    def __init__(self, named: list[str], roots: Roots, *, to: str | None, only_in_place: bool) -> None:
        self._roots, self._to, self._only_in_place = roots, to, only_in_place
        self.name = PurePath(named[0]).name or named[0]
        if len(named) > 1:
            self.name += f" and {len(named) - 1:,} more"
        self.with_file = len(named) > 1
        self.files: list[Listed] = []
        for tried, name in enumerate(named, 1):
            self.files += self._files_of(name)
            if (
                len(named) > 1
                and tried == min(len(named), _NAMES_TRIED)
                and all(map(_is_missing, self.files))
            ):
                raise InputError(
                    f"there is no file {named[0]!r}, nor any of the next: bare strings are taken as paths. "
                    'Give each job as a dict, such as {"dart_result": "1S2D3T"}'
                )

    def _files_of(self, name: str) -> Iterator[Listed]:
        url = resolved(name)
        self._check_roots(url, name)
        if not places.is_folder(url):
            yield self._file(url, name)
            return
        self.with_file = True
        files = [file for file in places.walk(url, name) if not self._is_a_part(file)]
        if not files:
            raise InputError(f"the folder {name!r} holds no files")
        for file in files:
            self._check_roots(file.url, name)  # not the file's name, which a link may have led to
            yield file

    def _file(self, url: str, name: str) -> Listed:
        try:
            return places.describe(url, name)
        except FileAccessError:
            raise
        except InputError as error:
            if is_url(url) or self._only_in_place:
                return Unlisted(name, url, error)
            return Unlisted(name, url)  # perhaps a pipe, so opening it will tell

    def _is_a_part(self, file: Listed) -> bool:
        return self._to is not None and file.url.startswith(f"{self._to}/")

    def _check_roots(self, url: str, name: str) -> None:
        if self._only_in_place and self._roots.holding(url) is None:
            raise InputError(f"{name!r} is outside the roots, which DARTCRANE_STORAGE names")


def _is_missing(file: Listed) -> bool:
    return isinstance(file, Unlisted) and (is_url(file.url) or not os.path.lexists(file.name))
