"""The HTTP gateway: a stateless layer over `AsyncClient`, for producers in any language."""

import gc
import logging
import socket
from contextlib import closing, suppress

import uvicorn

from dartcrane import logs
from dartcrane.errors import SettingsError
from dartcrane.gateway.app import create_app
from dartcrane.gateway.guard import is_loopback
from dartcrane.gateway.protocol import Protocol
from dartcrane.gateway.service import Service
from dartcrane.settings import Settings

SECONDS_TO_STOP = 8  # Docker kills after 10, and a caller that has stopped reading would never finish
KERNEL_UNSENT_BYTES = 128 << 10  # with its usual megabytes, a slow reader would look stalled

log = logging.getLogger(__name__)


def serve(
    settings: Settings, host: str, port: int, *, stall_seconds: float = 60, score_seconds: float = 10
) -> None:
    """Answer requests until SIGTERM or Ctrl-C, and then finish those that are under way."""
    logs.set_up(settings.log_format)
    token = settings.token.get_secret_value().strip() if settings.token else ""
    service = Service(settings, stall_seconds, score_seconds)
    Protocol.stall_seconds = stall_seconds
    config = uvicorn.Config(
        create_app(service, token),
        loop="uvloop",
        http=Protocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SECONDS_TO_STOP,
        # Longer than a proxy's usual 60 s, so that it never reuses a closing connection.
        timeout_keep_alive=round(stall_seconds * 1.25),
    )
    with closing(_listen(host, port, anywhere=bool(token))) as listener, suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, KERNEL_UNSENT_BYTES)
        host, port = listener.getsockname()[:2]
        log.info("the gateway is listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        gc.freeze()  # a collection stops every request, so keep each one small
        gc.set_threshold(2_000)
        _Server(config, service).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.end_waits()
        await super().shutdown(sockets)
        await self._service.client.close()


def _listen(host: str, port: int, *, anywhere: bool) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
        if not (anywhere or is_loopback(str(address[0]))):
            raise SettingsError(f"other machines could reach {host}; set DARTCRANE_TOKEN to listen there")
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"cannot listen on {host!r}, port {port}: {error}") from None
