"""The HTTP gateway: a stateless layer over `Client`, for producers in any language."""

import gc
import logging
import socket
from contextlib import closing, suppress

import uvicorn

from dartcrane import logs
from dartcrane.errors import SettingsError
from dartcrane.gateway.app import create_app
from dartcrane.gateway.guard import is_loopback
from dartcrane.gateway.service import Service
from dartcrane.settings import Settings

SECONDS_TO_STOP = 8  # Docker kills after 10, and a caller that has stopped reading would never finish

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int) -> None:
    """Answer requests until SIGTERM or Ctrl-C, and then finish those that are under way."""
    logs.set_up(settings.log_format)
    token = settings.token.get_secret_value().strip() if settings.token else ""
    service = Service(settings, stopping=lambda: server.should_exit)
    config = uvicorn.Config(
        create_app(service, token),
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SECONDS_TO_STOP,
        timeout_keep_alive=75,  # longer than a proxy's usual 60 s, so that it never reuses a closing one
    )
    server: uvicorn.Server = uvicorn.Server(config)
    with closing(_listen(host, port, anywhere=bool(token))) as listener, suppress(KeyboardInterrupt):
        host, port = listener.getsockname()[:2]
        log.info("the gateway is listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        gc.freeze()  # a collection stops every request, so keep each one small
        gc.set_threshold(2_000)
        server.run([listener])


def _listen(host: str, port: int, *, anywhere: bool) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
        if not (anywhere or is_loopback(str(address[0]))):
            raise SettingsError(f"other machines could reach {host}; set DARTCRANE_TOKEN to listen there")
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"cannot listen on {host!r}, port {port}: {error}") from None
