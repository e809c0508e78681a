"""Outcomes on their way to the caller."""

import logging
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, nullcontext

from starlette.responses import StreamingResponse
from starlette.types import Send

from dartcrane.client.async_batch import AsyncBatch, needs_every_outcome
from dartcrane.client.batch import Selection
from dartcrane.errors import DartcraneError
from dartcrane.formats.output.names import OutputFormat
from dartcrane.gateway.service import Service

SLICE_BYTES = 64 << 10  # the connection copies what it cannot send at once

log = logging.getLogger(__name__)


async def file_pieces(
    service: Service, batch: AsyncBatch, format_name: OutputFormat, selection: Selection
) -> AsyncGenerator[bytes, None]:
    output = await batch.output()
    if needs_every_outcome(format_name, output):
        await batch.ready(**selection)
        async with service.spooled_downloads, aclosing(batch.encoded(format_name, **selection)) as pieces:
            async for piece in pieces:
                yield piece
    else:
        async with aclosing(service.room.portions(batch, selection)) as blocks:
            async for piece in batch.encode(blocks, format_name, output):
                yield piece


class Download(StreamingResponse):
    """One that fails half way closes without the body's last chunk, which HTTP clients report."""

    def __init__(
        self,
        service: Service,
        pieces: AsyncGenerator[bytes, None],
        media_type: str,
        headers: Mapping[str, str],
    ) -> None:
        super().__init__(self._slices(), headers=headers, media_type=media_type)
        self._service = service
        self._pieces = pieces
        self._piece = b""
        self._has_begun = False

    async def begin(self) -> None:
        """Make the first piece before the status is sent, while a failure can still have its own."""
        self._piece = await anext(self._pieces, b"")
        self._has_begun = True

    async def stream_response(self, send: Send) -> None:
        # One that follows its batch might never end, so it does not delay the gateway's stop.
        patience = nullcontext() if self._has_begun else self._service.until_stopping()
        try:
            async with aclosing(self._pieces), patience:
                await super().stream_response(send)
        except DartcraneError as error:
            log.warning("broke off a download: %s", error)
        except TimeoutError:
            log.warning("broke off a download: the gateway is stopping")

    async def _slices(self) -> AsyncGenerator[bytes, None]:
        yield b""  # sends the headers
        while True:
            for start in range(0, len(self._piece), SLICE_BYTES):
                yield self._piece[start : start + SLICE_BYTES]
            try:
                self._piece = await anext(self._pieces)
            except StopAsyncIteration:
                return
