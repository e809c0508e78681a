"""A request's body, as the binary file that the client reads."""

import asyncio
import zlib
from gzip import BadGzipFile, GzipFile
from io import BytesIO
from typing import IO, cast

from anyio import from_thread
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from dartcrane.errors import InputError, InputTooLargeError

IDLE_SECONDS = 60
_GULP_BYTES = 1 << 20  # each passage between a thread and the event loop has a cost


class Body:
    """Only a body that arrived whole has an end. Any other raises, so it cannot pass for a shorter file."""

    def __init__(self, request: Request, limit: int) -> None:
        coding = request.headers.get("content-encoding", "").lower()
        if coding not in ("", "identity", "gzip"):
            detail = f"Content-Encoding is {coding[:100]!r}; send gzip, or leave it out"
            raise HTTPException(415, detail, {"Accept-Encoding": "gzip"})
        self._is_packed = coding == "gzip"
        self._pieces = request.stream()
        self._limit = limit
        self._received = 0
        self._gulp = BytesIO()
        self._check(int(request.headers.get("content-length", 0)))

    def as_file(self) -> IO[bytes]:
        """For a thread to read as the body arrives."""
        return cast(IO[bytes], _Unpacked(self) if self._is_packed else self)

    async def whole(self) -> bytes:
        data = await self._receive(self._limit + 1)
        if self._is_packed:
            data = _Unpacked(BytesIO(data)).read(self._limit + 1)
            self._check(len(data))
        return data

    def read(self, size: int) -> bytes:
        if data := self._gulp.read(size):
            return data
        self._gulp = BytesIO(from_thread.run(self._receive, _GULP_BYTES))
        return self._gulp.read(size)

    async def _receive(self, at_least: int) -> bytes:
        pieces, goal = [], self._received + at_least
        while self._received < goal and (piece := await self._next_piece()):
            pieces.append(piece)
            self._received += len(piece)
            self._check(self._received)
        return b"".join(pieces)

    async def _next_piece(self) -> bytes:
        try:
            async with asyncio.timeout(IDLE_SECONDS):
                return await anext(self._pieces, b"")
        except TimeoutError:
            detail = f"the body stopped arriving for {IDLE_SECONDS} s"
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        except ClientDisconnect:
            raise HTTPException(400, "the connection closed before the end of the body") from None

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
