"""Mends uvicorn's fastest HTTP protocol: it keeps every body, and waits for no caller for ever."""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

UNSENT_BYTES = 16 << 10  # past this, a response waits for its caller


class Protocol(HttpToolsProtocol):
    """A caller must send its headers within the keep-alive time, and may not stop reading for longer."""

    stall_seconds: float
    _stall_timer: asyncio.TimerHandle | None = None

    def data_received(self, data: bytes) -> None:
        """httptools skips the body of a request that offers an upgrade, such as to HTTP/2.

        uvicorn then serves it with no body. We parse it again without the offer.
        Test: test_a_request_that_offers_http2_keeps_its_body.
        """
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                if self.scope["method"] == "CONNECT":
                    break
                data = self._head_without_the_offer() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                break
        self.send_400_response("Invalid HTTP request received.")

    def _should_upgrade(self) -> bool:
        return True  # so that uvicorn starts no request on the first parsing

    def _head_without_the_offer(self) -> bytes:
        start = f"{self.scope['method']} %b HTTP/{self.scope['http_version']}".encode() % self.url
        headers = [b"%b: %b" % (name, value) for name, value in self.headers if name != b"upgrade"]
        return b"\r\n".join([start, *headers, b"\r\n"])

    # uvicorn times only the silence after a response, and any byte stops that timer. Here it runs from the
    # start, until a request's headers are whole. Test: test_a_caller_that_makes_no_progress_is_dropped.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(UNSENT_BYTES)
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, transport.abort)

    def on_headers_complete(self) -> None:
        self._unset_keepalive_if_required()
        super().on_headers_complete()

    # uvicorn waits for ever for a caller to read. Test: test_a_download_that_is_not_read_is_dropped.

    def pause_writing(self) -> None:
        super().pause_writing()
        self._stall_timer = self.loop.call_later(self.stall_seconds, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_the_stall_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unset_keepalive_if_required()
        self._stop_the_stall_timer()

    def _stop_the_stall_timer(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
