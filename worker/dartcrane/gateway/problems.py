"""Every error, as a problem document (RFC 9457)."""

import logging
import time
from collections.abc import Mapping
from functools import lru_cache
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from dartcrane import errors

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 2

_STATUSES: dict[type[Exception], int] = {
    errors.UnknownBatchError: 404,
    errors.OutputError: 406,
    errors.KeyConflictError: 409,
    errors.BatchCancelledError: 409,
    errors.InputTooLargeError: 413,
    errors.InputError: 422,
    errors.RedisUnavailableError: 503,
    errors.StorageUnavailableError: 503,
    errors.BusyError: 503,
    errors.WaitTimeoutError: 503,
    errors.NewerFormatError: 503,  # during an upgrade, the next try may reach a newer gateway
}
_OPTIONS = {
    "sheet": "?sheet=NAME",
    "column": "?column=FIELD=NAME",
    "encoding": "Content-Type's charset",
    "format": "Content-Type",
}
EXPECTED: tuple[type[Exception], ...] = (*_STATUSES, HTTPException, RequestValidationError)
HANDLED = (*EXPECTED, Exception)

log = logging.getLogger(__name__)


class Problem(BaseModel):
    """Why a request failed (RFC 9457)."""

    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(description="What is wrong and what to do.", examples=["batch '7' is unknown"])


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    headers = {"Retry-After": str(RETRY_SECONDS)} if status == 503 else headers
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


async def answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 405:
        return wrong_method(request.method, _methods(request))
    return response_to(error)


def wrong_method(method: str, methods: list[str]) -> Response:
    allowed = ", ".join(methods)
    return problem(405, f"the method is {method}; use {allowed}", {"Allow": allowed})


def response_to(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return problem(422, "; ".join(f"{found['loc'][1]}: {found['msg']}" for found in error.errors()))
    if isinstance(error, errors.RedisUnavailableError):
        _warn_once(str(error), minute=time.monotonic() // 60)
    for kind in type(error).__mro__:
        if kind in _STATUSES:
            return problem(_STATUSES[kind], _with_remedy(error))
    return problem(500, "the gateway failed; its log says why", {"Connection": "close"})


@lru_cache(maxsize=16)
def _warn_once(message: str, minute: float) -> None:
    log.warning("%s", message)


def _methods(request: Request) -> list[str]:
    """Starlette would name only those of the path's first route."""
    path = getattr(request.scope.get("route"), "path", None)
    return [method.upper() for method in request.app.openapi()["paths"].get(path, ["get"])]


def _with_remedy(error: Exception) -> str:
    if isinstance(error, errors.DartcraneError) and error.option in _OPTIONS:
        return f"{error}; settle it with {_OPTIONS[error.option]}"
    return str(error)
