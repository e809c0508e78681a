"""The routes. Their docstrings are part of the OpenAPI document."""

import logging
from codecs import BOM_UTF8
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header, HTTPException, Path, Query, Request, Response
from fastapi.responses import PlainTextResponse

from dartcrane.chunk import MAX_ROW_BYTES
from dartcrane.client.connection import Deadline
from dartcrane.errors import OutputError, RedisUnavailableError
from dartcrane.formats.names import SHEET_ROWS
from dartcrane.formats.output import encode_outcomes
from dartcrane.gateway import description, media, metrics
from dartcrane.gateway.body import Body
from dartcrane.gateway.description import failures
from dartcrane.gateway.download import Download
from dartcrane.gateway.service import Service
from dartcrane.store.service import ping
from dartcrane_schemas import BatchStatus, Outcome

LONGEST_WAIT_SECONDS = 60
SCORE_SECONDS = 10

log = logging.getLogger(__name__)
router = APIRouter(responses=failures(503), generate_unique_id_function=lambda route: route.name)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
BatchId = Annotated[str, Path(alias="id", examples=["5f0c1d7e9a3b4c68b2e1f4a7d8c90b35"])]
Relaxed = Annotated[bool, Query(description="Allow games and boards outside the official sizes.")]
Wait = Annotated[
    float, Query(ge=0, le=LONGEST_WAIT_SECONDS, description="Seconds to wait for the batch to end.")
]
Key = Annotated[str | None, Header(min_length=1, description="The same key and content give the same batch.")]


@router.post(
    "/v1/score",
    response_model_exclude_unset=True,
    responses=failures(408, 413, 415, 422),
    openapi_extra=description.JOB_BODY,
)
async def score(request: Request, service: TheService, relaxed: Relaxed = False) -> Outcome:
    """One job's outcome. A job that breaks the rules is no failed request: its outcome has an `error`."""
    media.sent(request.headers.get("content-type", ""), media.JOB_TYPES)
    job = (await Body(request, MAX_ROW_BYTES).whole()).removeprefix(BOM_UTF8)
    deadline = Deadline(SCORE_SECONDS)  # the wait for a thread counts too
    return await service.scores.run(lambda: service.client.score(job, relaxed=relaxed, timeout=deadline.left))


@router.post(
    "/v1/batches",
    status_code=202,
    responses={202: description.ACCEPTED, **failures(404, 408, 409, 413, 415, 422)},
    openapi_extra=description.FILE_BODY,
)
async def submit(
    request: Request,
    response: Response,
    service: TheService,
    relaxed: Relaxed = False,
    sheet: Annotated[str | None, Query(description="The sheet to read, if several hold jobs.")] = None,
    idempotency_key: Key = None,
) -> BatchStatus:
    """Store the body, a file of jobs, as a batch. It may be sent with `Content-Encoding: gzip`."""
    format_name, encoding = media.sent(request.headers.get("content-type", ""), media.INPUT_TYPES)
    limit = service.settings.max_upload_bytes
    batch = await service.uploads.run(
        service.client.submit,
        Body(request, limit).as_file(),
        # Headers arrive as Latin-1, and the same bytes must be the same key as on the command line.
        key=idempotency_key and idempotency_key.encode("latin-1").decode(errors="surrogateescape"),
        format=format_name,
        encoding=encoding,
        sheet=sheet,
        relaxed=relaxed,
        max_bytes=limit,
    )
    log.info("accepted batch %s", batch.id)
    response.headers["Location"] = f"/v1/batches/{batch.id}"
    return await service.status(batch)


@router.get("/v1/batches/{id}", responses=failures(404, 422))
async def status(batch_id: BatchId, service: TheService, wait: Wait = 0) -> BatchStatus:
    """The batch's status. When a wait runs out the answer is still 200, so look at `state`."""
    return await service.status(service.client.batch(batch_id), wait)


@router.get(
    "/v1/batches/{id}/results",
    response_class=Response,
    responses={200: description.OUTCOMES, **failures(404, 406, 422)},
)
async def results(
    batch_id: BatchId,
    request: Request,
    service: TheService,
    offset: Annotated[int, Query(ge=0, description="Skip this many of what would be given.")] = 0,
    problems: Annotated[bool, Query(description="Give only errors and mismatches.")] = False,
    wait: Wait = 0,
) -> Response:
    """The outcomes so far, in the format that `Accept` names: by default JSON Lines."""
    media_type = media.wanted(request.headers.get("accept", ""))
    format_name = media.OUTPUT_TYPES[media_type]
    batch = service.client.batch(batch_id)
    before = await service.status(batch, wait)  # if this says done, the outcomes are all there
    count = before.rejected + (before.mismatched if problems else before.scored) - offset
    if format_name == "xlsx" and count >= SHEET_ROWS:
        raise OutputError(f"a sheet holds {SHEET_ROWS - 1:,} outcomes, and there are {count:,}; ask for CSV")
    blocks = batch.json_lines(wait=False, offset=offset, problems=problems)
    pieces = encode_outcomes(blocks, format_name)
    headers = {"Batch-State": before.state, "Vary": "Accept"}
    return await Download.start(pieces, service.downloads[format_name], media_type, headers)


@router.post("/v1/batches/{id}/cancel", responses=failures(404, 422))
async def cancel(batch_id: BatchId, service: TheService) -> BatchStatus:
    """Stop the work. The outcomes so far stay readable, and a batch that has ended stays as it is."""
    batch = service.client.batch(batch_id)
    await service.lookups.run(batch.cancel)
    return await service.status(batch)


@router.delete("/v1/batches/{id}", status_code=204, responses=failures(404, 422))
async def delete(batch_id: BatchId, service: TheService) -> None:
    """Stop the work and free the batch's storage."""
    await service.lookups.run(service.client.batch(batch_id).delete)


@router.get("/healthz")
async def health(service: TheService) -> dict[str, Literal["ok"]]:
    """Whether this gateway can reach Redis."""
    try:
        await service.probes.run(ping, service.server)
    except RedisUnavailableError:
        raise HTTPException(503, "Redis cannot be used") from None  # anyone may ask, so no address is given
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def measure(service: TheService) -> Response:
    """The whole service's figures, for Prometheus."""
    found = await service.lookups.run(service.client.status)
    return Response(metrics.Metrics(found).text(), media_type=metrics.MEDIA_TYPE)
