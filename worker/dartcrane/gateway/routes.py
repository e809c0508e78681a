"""The routes, but for that of single jobs. Their docstrings are part of the OpenAPI document."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from dartcrane.client.async_batch import count_ready
from dartcrane.client.batch import Selection
from dartcrane.errors import OutputError, RedisUnavailableError
from dartcrane.formats.output.names import SHEET_ROWS
from dartcrane.gateway import description, media, metrics, upload
from dartcrane.gateway.description import failures
from dartcrane.gateway.download import Download
from dartcrane.gateway.parameters import (
    BatchId,
    Key,
    ResultsQuery,
    StatusQuery,
    SubmitQuery,
    TheService,
    only_known_parameters,
)
from dartcrane.gateway.pieces import Pieces
from dartcrane.store.service import status as service_status
from dartcrane_schemas import BatchStatus

router = APIRouter(
    dependencies=[Depends(only_known_parameters)],
    responses=failures(422, 503),
    generate_unique_id_function=lambda route: route.name,
)


@router.post(
    "/v1/batches",
    status_code=202,
    responses={202: description.ACCEPTED, **failures(404, 408, 409, 413, 415)},
    openapi_extra=description.FILE_BODY,
)
async def submit(
    request: Request,
    response: Response,
    service: TheService,
    query: Annotated[SubmitQuery, Query()],
    idempotency_key: Key = None,
) -> BatchStatus:
    """Make a batch of a file of jobs: the body, a form's part named `file`, or each `source`."""
    # Headers arrive as Latin-1, and the same bytes must be the same key as on the command line.
    key = idempotency_key.encode("latin-1").decode(errors="surrogateescape") if idempotency_key else None
    try:
        batch = await upload.accept(request, service, query, key)
    except OutputError as error:
        raise HTTPException(422, str(error)) from None  # here it is about `to`, and not about Accept
    response.headers["Location"] = f"/v1/batches/{batch.id}"
    return await service.status(batch, query.wait)


@router.get("/v1/batches/{id}", responses=failures(404))
async def status(
    batch_id: BatchId, service: TheService, query: Annotated[StatusQuery, Query()]
) -> BatchStatus:
    """The batch's status. When a wait runs out the answer is still 200, so look at `state`."""
    return await service.status(await service.client.batch(batch_id), query.wait)


@router.get(
    "/v1/batches/{id}/results",
    response_class=Response,
    responses={200: description.OUTCOMES, **failures(404, 406)},
    openapi_extra=description.ACCEPT,
)
async def results(
    batch_id: BatchId, request: Request, service: TheService, query: Annotated[ResultsQuery, Query()]
) -> Response:
    """The outcomes in input order, in the format that `Accept` names: without one, JSON Lines."""
    media_type = media.wanted(request.headers.get("accept", ""))
    format_name = media.OUTPUT_TYPES[media_type]
    batch = await service.client.batch(batch_id)
    before = await service.status(batch, query.wait)
    ready = count_ready(before, query.offset, query.limit, query.problems)
    if format_name == "xlsx" and ready >= SHEET_ROWS:
        raise OutputError(f"a sheet holds {SHEET_ROWS - 1:,} outcomes, and there are {ready:,}; ask for CSV")
    selection = Selection(offset=query.offset, limit=query.limit, problems=query.problems)
    if not query.follow:
        # Exactly those that the status promised: if one is missing, the wait for it fails at once.
        selection |= Selection(limit=ready, timeout=0)
    headers = {"Batch-State": before.state, "Vary": "Accept, Accept-Encoding"}
    is_packed_already = format_name in ("xlsx", "parquet")
    gzip = "gzip" in request.headers.get("accept-encoding", "") and not is_packed_already
    if gzip:
        headers["Content-Encoding"] = "gzip"
    pieces = Pieces(service, batch, format_name, selection, gzip=gzip)
    download = Download(service, pieces.slices(), media_type, headers)
    if not query.follow:
        await download.begin()
    return download


@router.post("/v1/batches/{id}/cancel", responses=failures(404))
async def cancel(batch_id: BatchId, service: TheService) -> BatchStatus:
    """Stop the work. The outcomes so far stay readable, and a batch that has ended stays as it is."""
    batch = await service.client.batch(batch_id)
    await batch.cancel()
    return await batch.status()


@router.delete("/v1/batches/{id}", status_code=204, responses=failures(404))
async def delete(batch_id: BatchId, service: TheService) -> None:
    """Stop the work and free all that the batch holds in Redis."""
    batch = await service.client.batch(batch_id)
    await batch.delete()


@router.get("/healthz")
async def health(service: TheService) -> dict[str, Literal["ok"]]:
    """Whether this gateway can write to Redis."""
    try:
        await asyncio.to_thread(service.server.check_writable)
    except RedisUnavailableError:
        raise HTTPException(503, "Redis cannot be used") from None  # anyone may ask, so no address is given
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def measure(service: TheService) -> Response:
    """The whole service's figures, for Prometheus."""
    found = await asyncio.to_thread(service_status, service.server, with_batches=False)
    return Response(metrics.Metrics(found).text(), media_type=metrics.MEDIA_TYPE)


@router.get("/openapi.json", include_in_schema=False)
async def describe(request: Request) -> Response:
    return JSONResponse(request.app.openapi())
