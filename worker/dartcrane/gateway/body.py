"""A request's body, as bytes or as the binary file that the client reads."""

import asyncio
import zlib
from collections.abc import Mapping
from gzip import BadGzipFile, GzipFile
from io import BytesIO
from typing import IO, cast

from starlette.exceptions import HTTPException
from starlette.types import Receive

from dartcrane.errors import InputError, InputTooLargeError

PROGRESS_BYTES = 16 << 10  # a body must end, or grow by this much, in each stall's time
SMALL_BYTES = 64 << 10
_GULP_BYTES = 1 << 20  # each passage between a thread and the event loop has a cost


class Body:
    """Only a body that arrived whole has an end. Any other raises, so it cannot pass for a shorter file."""

    def __init__(
        self, headers: Mapping[bytes, bytes], receive: Receive, limit: int, stall_seconds: float
    ) -> None:
        coding = headers.get(b"content-encoding", b"").decode("latin-1").lower()
        if coding not in ("", "identity", "gzip"):
            detail = f"Content-Encoding is {coding[:100]!r}; send gzip, or leave it out"
            raise HTTPException(415, detail, {"Accept-Encoding": "gzip"})
        self.is_packed = coding == "gzip"
        self.has_arrived = False
        self._next_message = receive
        self._loop = asyncio.get_running_loop()
        self._limit = limit
        self._stall_seconds = stall_seconds
        self._received = 0
        self._gulp = BytesIO()
        self._check(int(headers.get(b"content-length", 0)))

    async def begin(self) -> bytes:
        """Wait for all of a small body or the start of a large one, and give that. It can still be read."""
        start = await self._receive(SMALL_BYTES)
        self._gulp = BytesIO(start)
        return start

    async def whole(self) -> bytes:
        data = self._gulp.read() + await self._receive(self._limit + 1)
        if self.is_packed:
            data = await asyncio.to_thread(_Unpacked(BytesIO(data)).read, self._limit + 1)
            self._check(len(data))
        return data

    def as_file(self) -> IO[bytes]:
        """For a thread to read as the body arrives."""
        return cast(IO[bytes], _Unpacked(self) if self.is_packed else self)

    def read(self, size: int) -> bytes:
        if data := self._gulp.read(size):
            return data
        if not self.has_arrived:
            self._gulp = BytesIO(
                asyncio.run_coroutine_threadsafe(self._receive(_GULP_BYTES), self._loop).result()
            )
        return self._gulp.read(size)

    async def _receive(self, at_least: int) -> bytes:
        pieces: list[bytes] = []
        goal = self._received + at_least
        while self._received < goal and not self.has_arrived:
            try:
                async with asyncio.timeout(self._stall_seconds):
                    await self._make_progress(pieces)
            except TimeoutError:
                detail = (
                    f"the body stopped arriving: under {PROGRESS_BYTES:,} bytes in {self._stall_seconds} s"
                )
                raise HTTPException(408, detail, {"Connection": "close"}) from None
        return b"".join(pieces)

    async def _make_progress(self, pieces: list[bytes]) -> None:
        goal = self._received + PROGRESS_BYTES
        while self._received < goal and not self.has_arrived:
            message = await self._next_message()
            if message["type"] == "http.disconnect":
                raise HTTPException(400, "the connection closed before the end of the body")
            pieces.append(message["body"])
            self._received += len(message["body"])
            self._check(self._received)
            self.has_arrived = not message["more_body"]

    def _check(self, size: int) -> None:
        if size > self._limit:
            raise InputTooLargeError(f"the body is over {self._limit:,} bytes, the limit")


class _Unpacked:
    def __init__(self, packed: Body | BytesIO) -> None:
        self._file = GzipFile(fileobj=cast(IO[bytes], packed), mode="rb")

    def read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except (BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"the body's gzip data is damaged or cut short ({error})") from None
