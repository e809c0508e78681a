"""Makes a batch of what a request brings: a file as its body or in a form, or the names of sources."""

from functools import partial
from pathlib import PurePath
from typing import IO, cast

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from dartcrane.client.async_batch import AsyncBatch
from dartcrane.gateway import media
from dartcrane.gateway.body import Body
from dartcrane.gateway.form import FormFile
from dartcrane.gateway.parameters import SubmitQuery
from dartcrane.gateway.service import Service


async def accept(request: Request, service: Service, query: SubmitQuery, key: str | None) -> AsyncBatch:
    submit = partial(
        service.client.submit,
        key=key,
        name=query.name,
        to=query.to,
        output_format=query.output_format,
        sheet=query.sheet,
        relaxed=query.relaxed,
        columns=query.columns,
        keep=query.keep,
    )
    limit = service.settings.max_upload_bytes
    body = Body(dict(request.scope["headers"]), request.receive, limit, service.stall_seconds)
    content_type = request.headers.get("content-type", "")
    if query.source:
        if await body.begin():
            raise HTTPException(422, "the request has both a source and a body; give one")
        return await submit(query.source, encoding=media.charset_of(content_type), only_in_place=True)

    media.require(content_type, [*media.INPUT_TYPES, media.FORM])
    await body.begin()
    async with service.small_uploads if body.has_arrived else service.large_uploads:
        file = body.as_file()
        format_name = media.INPUT_TYPES.get(media.type_of(content_type))
        if media.type_of(content_type) == media.FORM:
            form = await run_in_threadpool(FormFile, file, content_type)
            file, content_type = cast(IO[bytes], form), form.content_type
            # Programs guess a part's type, and often wrongly, so it counts only where the name tells nothing.
            if not PurePath(form.name).suffix:
                format_name = media.INPUT_TYPES.get(media.type_of(content_type))
        return await submit(
            file, format=format_name, encoding=media.charset_of(content_type), max_bytes=limit
        )
