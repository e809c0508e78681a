"""`POST /v1/score`. It is no FastAPI route, whose work on each request would cost more than all of ours."""

import asyncio
from codecs import BOM_UTF8
from functools import lru_cache

import msgspec
from msgspec.structs import replace
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from dartcrane.chunk import MAX_ROW_BYTES, Chunk
from dartcrane.errors import BusyError, InputError, InputTooLargeError
from dartcrane.formats.objects import single_chunk
from dartcrane.formats.text import is_utf8
from dartcrane.gateway import media, problems
from dartcrane.gateway.body import Body
from dartcrane.gateway.parameters import refuse_unknown
from dartcrane.gateway.service import Service

PATH = "/v1/score"
MOST_JOBS = 10_000

_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


class SingleJobs:
    """Answers this one route, and passes the others on."""

    def __init__(self, others: ASGIApp, service: Service) -> None:
        self._others = others
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != PATH:
            await self._others(scope, receive, send)
            return
        try:
            response = await self._respond(scope, receive)
        except problems.EXPECTED as error:
            response = problems.response_to(error)
        except Exception as error:
            await problems.response_to(error)(scope, receive, send)
            raise  # for the log
        await response(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive) -> Response:
        if scope["method"] != "POST":
            return problems.wrong_method(scope["method"], ["POST"])
        service, headers = self._service, dict(scope["headers"])
        relaxed = _is_relaxed(scope["query_string"])
        charset = _charset(headers.get(b"content-type", b""))
        body = Body(headers, receive, MAX_ROW_BYTES, service.stall_seconds)
        start = await body.begin()
        if body.has_arrived and not body.is_packed:
            return await self._score(start, charset, relaxed)
        try:
            async with asyncio.timeout(service.score_seconds):
                await service.large_scores.acquire()
        except TimeoutError:
            raise BusyError("too many large bodies are waiting; try again, or submit a batch") from None
        try:
            return await self._score(await body.whole(), charset, relaxed)
        finally:
            service.large_scores.release()

    async def _score(self, data: bytes, charset: str | None, relaxed: bool) -> Response:
        if charset:
            data = _as_utf8(data, charset)
        data = data.removeprefix(BOM_UTF8).lstrip()
        is_array = data.startswith(b"[")
        chunk = _array_chunk(data, relaxed) if is_array else single_chunk(data, relaxed=relaxed)
        answer = b""
        if chunk:
            lines = await self._service.client.score_chunk(chunk, self._service.score_seconds)
            answer = lines.rstrip().replace(b"\n", b",")
        return Response(b"[%b]" % answer if is_array else answer, media_type=media.JSON)


def _array_chunk(data: bytes, relaxed: bool) -> Chunk | None:
    try:
        jobs = _decode_array(data)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"the array cannot be read: {error}") from None
    if len(jobs) > MOST_JOBS:
        raise InputTooLargeError(f"the array has {len(jobs):,} jobs; past {MOST_JOBS:,}, submit a batch")
    if not jobs:
        return None
    lines = [single_chunk(bytes(job), relaxed=relaxed) for job in jobs]
    return Chunk(replace(lines[0].head, lines=len(lines)), b"".join(line.data for line in lines))


def _as_utf8(data: bytes, charset: str) -> bytes:
    try:
        return data if is_utf8(charset) else data.decode(charset).encode()
    except UnicodeError:
        raise InputError(f"the body cannot be read as {charset[:100]!r}", option="encoding") from None


@lru_cache(maxsize=16)
def _charset(header: bytes) -> str | None:
    content_type = header.decode("latin-1")
    media.require(content_type, [media.JSON])
    return media.charset_of(content_type)


@lru_cache(maxsize=16)
def _is_relaxed(query_string: bytes) -> bool:
    query = QueryParams(query_string)
    refuse_unknown(query, ["relaxed"])
    try:
        return TypeAdapter(bool).validate_python(query.get("relaxed", False))
    except ValidationError as invalid:
        raise HTTPException(422, f"relaxed: {invalid.errors()[0]['msg']}") from None
