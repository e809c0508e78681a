"""The parts of the OpenAPI document that FastAPI cannot tell from the routes' signatures."""

from collections.abc import Callable
from typing import Any, get_args

from pydantic.json_schema import models_json_schema

from dartcrane.gateway import media, problems
from dartcrane.gateway.guard import OPEN_PATHS
from dartcrane_schemas import BatchState, CraneJob, DartJob

Part = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_FAILURES = {
    401: "The token is missing or wrong.",
    403: "No token is set, and the request comes from a web page or names another host.",
    404: "The batch never existed, expired or was deleted.",
    406: "The outcomes cannot be given in a format that Accept allows.",
    408: "The body stopped arriving.",
    409: "The key names a batch with other content, or the batch was cancelled during its upload.",
    413: "The body is past the limit of size.",
    415: "Content-Type or Content-Encoding is not one that this route reads.",
    422: "A parameter is wrong, or the body as a whole cannot be read.",
    503: "Redis is down or full, or no worker answered in time. Try again after Retry-After.",
}
_DART = {"id": "a1", "dart_result": "1S2D*3T"}
_EXAMPLES = {
    "json": [_DART],
    "csv": "id,dart_result\na1,1S2D*3T\n",
    "tsv": "id\tdart_result\na1\t1S2D*3T\n",
    "md": "| id | dart_result |\n|---|---|\n| a1 | 1S2D*3T |\n",
    "txt": "1S2D*3T\n",
}
_FILE = {"type": "string", "format": "binary"}


def _schema(model: str) -> Part:
    return {"$ref": _REFERENCE.format(model=model)}


def _header(description: str, **schema: object) -> Part:
    return {"description": description, "required": True, "schema": {"type": "string", **schema}}


def _body(content: Part) -> Part:
    return {"requestBody": {"required": True, "content": content}}


_JOB = {
    "anyOf": [
        _schema("DartJob"),
        _schema("CraneJob"),
        {"description": "Anything else is taken too, and gets an outcome with an `error`."},
    ]
}
_JOBS = {"anyOf": [{"type": "array", "items": _JOB}, _JOB]}
JOB_BODY = _body({"application/json": {"schema": _JOB, "example": _DART}})
FILE_BODY = _body(
    {
        media_type: {"schema": _JOBS if name == "json" else _FILE}
        | ({"example": _EXAMPLES[name]} if name in _EXAMPLES else {})
        for media_type, name in media.INPUT_TYPES.items()
    }
)
ACCEPTED = {"description": "The whole file is stored.", "headers": {"Location": _header("The batch.")}}
OUTCOMES = {
    "description": "The outcomes that are ready, in input order.",
    "headers": {"Batch-State": _header("Only `done` means that none is missing.", enum=get_args(BatchState))},
    "content": {
        media_type: {"schema": {"type": "array", "items": _schema("Outcome")} if name == "json" else _FILE}
        for media_type, name in media.OUTPUT_TYPES.items()
    },
}


def failures(*statuses: int) -> dict[int | str, Part]:
    content = {problems.MEDIA_TYPE: {"schema": _schema("Problem")}}
    retry = {"headers": {"Retry-After": _header("Seconds to wait.")}}
    return {
        status: {"description": _FAILURES[status], "content": content} | (retry if status == 503 else {})
        for status in statuses
    }


def complete(generate: Callable[[], Part], *, secured: bool) -> Part:
    document = generate()
    models = DartJob, CraneJob, problems.Problem
    _, schemas = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
    document["components"]["schemas"] |= schemas["$defs"]
    if secured:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            if not secured:
                operation["responses"]["403"] = failures(403)[403]
            elif path not in OPEN_PATHS:
                operation["responses"]["401"] = failures(401)[401]
                operation["security"] = [{"token": []}]
    return document
