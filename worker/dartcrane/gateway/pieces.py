"""Makes a download's file, piece by piece. What a slow caller has yet to read may wait on disk."""

import asyncio
import zlib
from collections.abc import AsyncGenerator
from functools import partial
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO

from dartcrane.chunk import Block
from dartcrane.client.async_batch import AsyncBatch
from dartcrane.client.batch import Selection
from dartcrane.client.encoder import Encoder, needs_every_outcome
from dartcrane.formats.output import count
from dartcrane.formats.output.names import OutputFormat
from dartcrane.gateway.service import Service

SLICE_BYTES = 32 << 10  # the connection copies what it cannot send at once


class Pieces:
    def __init__(
        self,
        service: Service,
        batch: AsyncBatch,
        format_name: OutputFormat,
        selection: Selection,
        *,
        gzip: bool,
    ) -> None:
        self._service = service
        self._batch = batch
        self._format_name = format_name
        self._selection = selection
        self._blocks = batch.blocks(**selection)
        self._held_bytes = 0
        self._has_ended = False
        # zlib's usual window and tables would take 256 KiB for each download.
        self._packer = zlib.compressobj(1, wbits=16 + 12, memLevel=5) if gzip else None

    async def slices(self) -> AsyncGenerator[bytes, None]:
        try:
            output = await self._batch.output()
            encoder = Encoder(self._format_name, output)
            while not self._has_ended:
                if needs_every_outcome(self._format_name, output):
                    piece = await self._whole_file()
                else:
                    piece = await self._next_piece(encoder)
                with piece:
                    while data := piece.read(SLICE_BYTES):
                        yield data
        finally:
            self._hold(0)
            await self._blocks.aclose()

    async def _whole_file(self) -> IO[bytes]:
        await self._batch.ready(**self._selection)
        file = TemporaryFile()  # noqa: SIM115
        try:
            async with self._service.making_files:
                async for piece in self._batch.encoded(self._format_name, **self._selection):
                    await asyncio.to_thread(self._append, file, piece)
        except BaseException:
            file.close()
            raise
        file.write(self._last(b""))
        file.seek(0)
        return file

    async def _next_piece(self, encoder: Encoder) -> IO[bytes]:
        is_following = "timeout" not in self._selection
        if is_following and self._selection["limit"] != 0:  # so that it waits without holding a turn
            await self._batch.ready(**self._selection | Selection(limit=1))
        async with self._service.making_pieces:
            self._hold(0)
            block = await anext(self._blocks, None)
            if block is None:
                return BytesIO(self._last(await self._service.encoding.run(encoder.ending)))
            piece = await self._service.encoding.run(partial(self._encode, encoder, block))
            size = len(block.data) + len(piece)
            if size <= self._service.download_room:
                self._hold(size)
                return BytesIO(piece)
            # The reader holds its last block too, so the next one comes from a new reader.
            await self._blocks.aclose()
            self._blocks = self._batch.blocks(**self._selection)
            return await asyncio.to_thread(_on_disk, piece)

    def _encode(self, encoder: Encoder, block: Block) -> bytes:
        outcomes = count(block)
        self._selection["offset"] += outcomes
        if self._selection["limit"] is not None:
            self._selection["limit"] -= outcomes
        return self._packed(encoder.piece(block))

    def _append(self, file: IO[bytes], piece: bytes) -> None:
        file.write(self._packed(piece))

    def _packed(self, piece: bytes) -> bytes:
        if self._packer is None:
            return piece
        return self._packer.compress(piece) + self._packer.flush(zlib.Z_SYNC_FLUSH)

    def _last(self, piece: bytes) -> bytes:
        self._has_ended = True
        if self._packer is None:
            return piece
        return self._packer.compress(piece) + self._packer.flush()

    def _hold(self, size: int) -> None:
        self._service.download_room += self._held_bytes - size
        self._held_bytes = size


def _on_disk(piece: bytes) -> IO[bytes]:
    file = TemporaryFile()  # noqa: SIM115
    file.write(piece)
    file.seek(0)
    return file
