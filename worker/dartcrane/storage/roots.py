"""The folders and buckets in which workers may read and write."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from dartcrane.errors import FileAccessError, InputError, SettingsError

SCHEMES = ("s3", "gs", "az")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_BUCKET = re.compile(r"[\w.-]+", re.ASCII)


def is_url(place: str) -> bool:
    return bool(_URL.match(place))


def resolved(place: str) -> str:
    """The one spelling of a place: a path with no `..` and no link, or a URL with no slash at its end."""
    if "\0" in place or not place:
        raise InputError(f"{place!r} is no path")
    if place.startswith("file://"):
        return resolved(unquote(place.removeprefix("file://")))
    if not is_url(place):
        return os.path.realpath(place)
    scheme, _, rest = place.partition("://")
    bucket, *steps = rest.removesuffix("/").split("/")
    # The URL is not repeated, since it may hold a password.
    if scheme not in SCHEMES or not _BUCKET.fullmatch(bucket):
        raise InputError("a storage URL is s3://BUCKET/PATH, gs://BUCKET/PATH or az://CONTAINER/PATH")
    if {"", ".", ".."} & set(steps):
        raise InputError(f"{place!r} has '.', '..' or '//' in it; give the path in full")
    return place.removesuffix("/")


class Roots:
    def __init__(self, places: Iterable[str]) -> None:
        self._roots = [resolved(place) for place in places]

    @classmethod
    def from_setting(cls, setting: str, more: Iterable[str | os.PathLike[str]] = ()) -> "Roots":
        try:
            places = [_root_in_setting(place.strip()) for place in setting.split(",") if place.strip()]
        except InputError as error:
            raise SettingsError(f"DARTCRANE_STORAGE: {error}") from None
        return cls([*places, *(os.fspath(place) for place in more)])

    def __iter__(self) -> Iterator[str]:
        return iter(self._roots)

    def holding(self, url: str) -> str | None:
        """The root that a resolved place is in."""
        for root in self._roots:
            if url == root or url.startswith(root.removesuffix("/") + "/"):
                return root
        return None

    def require(self, url: str, name: str) -> str:
        """The root of a place that a producer named. Nothing that it says is taken on trust."""
        try:
            root = self.holding(url) if resolved(url) == url else None
        except InputError:
            root = None
        if root is None:
            raise FileAccessError(f"{name!r} is outside the worker's roots, which DARTCRANE_STORAGE names")
        return root


def _root_in_setting(place: str) -> str:
    if place.startswith("/"):
        return place
    if not is_url(place):
        raise InputError(f"{place!r} is neither an absolute path nor a URL")
    return resolved(place if place.startswith("file://") else place.replace("%2C", ","))
