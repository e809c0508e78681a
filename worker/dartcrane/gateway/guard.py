"""Who may call: whoever has the token or, if none is set, programs on this machine but no web page."""

from functools import lru_cache
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from dartcrane.gateway.problems import problem

OPEN_PATHS = ("/healthz", "/openapi.json")


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._digest = sha256(token.encode(errors="surrogateescape")).digest() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := self._refusal(scope["path"], dict(scope["headers"])):
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> Response | None:
        if self._digest is None:
            return _unless_local(headers)
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        # Digests are of one length, so the time taken does not even tell the token's.
        is_right = compare_digest(sha256(given.strip()).digest(), self._digest)
        if path in OPEN_PATHS or (is_right and scheme.lower() == b"bearer"):
            return None
        detail = "the token is missing or wrong; send `Authorization: Bearer TOKEN`"
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})


def _unless_local(headers: dict[bytes, bytes]) -> Response | None:
    # A page can point its own name at 127.0.0.1, and then only Host gives it away.
    if not _is_local(headers.get(b"host", b"")):
        return problem(403, "Host must be localhost or a loopback address, unless DARTCRANE_TOKEN is set")
    # The gateway has no pages, so any page is a stranger. "none" is an address that the user typed.
    if b"origin" in headers or headers.get(b"sec-fetch-site", b"none") != b"none":
        return problem(403, "requests from web pages are refused, unless DARTCRANE_TOKEN is set")
    return None


@lru_cache(maxsize=16)
def _is_local(host: bytes) -> bool:
    text = host.decode("latin-1").lower()
    if text.startswith("["):
        return is_loopback(text[1:].partition("]")[0])
    name = text.partition(":")[0]
    return name == "localhost" or is_loopback(name)


def is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return False
