"""Outcomes on their way to the caller."""

import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Self

from starlette.responses import StreamingResponse
from starlette.types import Send

from dartcrane.errors import DartcraneError
from dartcrane.gateway.lane import Lane

log = logging.getLogger(__name__)


class Download(StreamingResponse):
    """It takes a thread to make each piece, but none while a slow caller reads it."""

    @classmethod
    async def start(
        cls, pieces: Iterator[bytes], lane: Lane, media_type: str, headers: Mapping[str, str]
    ) -> Self:
        async def stream(piece: bytes | None) -> AsyncIterator[bytes]:
            while piece is not None:
                yield piece
                piece = await lane.run(next, pieces, None)

        # The first piece is made before the status is sent, while a failure can still have its own.
        return cls(stream(await lane.run(next, pieces, None)), headers=headers, media_type=media_type)

    async def stream_response(self, send: Send) -> None:
        try:
            await super().stream_response(send)
        except DartcraneError as error:
            # The connection now closes without the body's last chunk, which HTTP clients report.
            log.warning("broke off a download: %s", error)
