"""Outcomes on their way to the caller."""

import logging
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, nullcontext

from starlette.responses import StreamingResponse
from starlette.types import Send

from dartcrane.errors import DartcraneError
from dartcrane.gateway.service import Service

log = logging.getLogger(__name__)


class Download(StreamingResponse):
    """One that fails half way closes without the body's last chunk, which HTTP clients report."""

    def __init__(
        self,
        service: Service,
        slices: AsyncGenerator[bytes, None],
        media_type: str,
        headers: Mapping[str, str],
    ) -> None:
        super().__init__(self._all_slices(), headers=headers, media_type=media_type)
        self._service = service
        self._slices = slices
        self._first: bytes | None = None

    async def begin(self) -> None:
        """Make the first slice before the status is sent, while a failure can still have its own."""
        self._first = await anext(self._slices, b"")

    async def stream_response(self, send: Send) -> None:
        # One that has not begun follows its batch and might never end, so it must not delay a stop.
        patience = self._service.until_stopping() if self._first is None else nullcontext()
        try:
            async with aclosing(self._slices), patience:
                await super().stream_response(send)
        except DartcraneError as error:
            log.warning("broke off a download: %s", error)
        except TimeoutError:
            log.warning("broke off a download: the gateway is stopping")

    async def _all_slices(self) -> AsyncGenerator[bytes, None]:
        if self._first:
            yield self._first
        async for data in self._slices:
            yield data
