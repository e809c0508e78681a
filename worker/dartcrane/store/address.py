"""A Redis URL, as the options of a connection. Broker, result backend and store all take theirs from here."""

from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis.connection import parse_url

from dartcrane.errors import SettingsError
from dartcrane.store.connections import SentinelConnection, TcpConnection, TlsConnection, UnixConnection
from dartcrane.store.sentinels import Sentinels

_CONNECTIONS = {"redis": TcpConnection, "rediss": TlsConnection, "unix": UnixConnection}
_URL_FORMS = (
    "redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://..., unix:///PATH[?db=DB] "
    "or redis+sentinel://[USER:PASSWORD@]HOST:PORT[,HOST:PORT...]/MASTER[/DB]"
)


def connection_options(url: str, timeout: float) -> dict[str, Any]:
    try:
        is_sentinel = urlsplit(url).scheme == "redis+sentinel"
        options: dict[str, Any] = {
            "db": 0,
            "driver_info": None,
            "socket_timeout": timeout,
            "socket_connect_timeout": min(timeout, 2),
            **(_sentinel_options(url) if is_sentinel else _server_options(url)),
            "protocol": 2,  # these two decide the shape of every reply
            "decode_responses": False,
        }
        options.pop("max_connections", None)
        redis.ConnectionPool(**options).make_connection()
    except (ValueError, TypeError, redis.RedisError):
        raise SettingsError(
            f"the Redis URL is not valid; use {_URL_FORMS}, with the password percent-encoded"
        ) from None
    return options


def address(options: dict[str, Any]) -> str:
    """Where Redis is, without credentials."""
    host_and_port = f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"
    return str(options.get("sentinels") or options.get("path") or host_and_port)


def _server_options(url: str) -> dict[str, Any]:
    options, parts = parse_url(url), urlsplit(url)
    # An unescaped password spills into the other parts, and would be shown as the address.
    if "@" in parts.query + parts.fragment:
        raise ValueError
    if parts.scheme != "unix" and parts.path.strip("/0123456789"):
        raise ValueError
    return {**options, "connection_class": _CONNECTIONS[parts.scheme]}


def _sentinel_options(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    login, at, hosts = parts.netloc.rpartition("@")
    master, _, database = parts.path.removeprefix("/").partition("/")
    if not master or "@" in master + parts.fragment:
        raise ValueError
    each = [
        _server_options(f"redis://{login}{at}{host}/{database}?{parts.query}") for host in hosts.split(",")
    ]
    if not all("host" in options and "port" in options for options in each):
        raise ValueError
    addresses = [(options.pop("host"), options.pop("port")) for options in each]
    shared = each[0]
    sentinels = Sentinels(addresses, unquote(master), shared.get("username"), shared.get("password"))
    return {**shared, "connection_class": SentinelConnection, "sentinels": sentinels}
