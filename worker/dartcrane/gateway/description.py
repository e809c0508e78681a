"""The parts of the OpenAPI document that FastAPI cannot tell from the routes' signatures."""

from collections.abc import Callable
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from dartcrane.gateway import media, problems, single
from dartcrane.gateway.guard import OPEN_PATHS
from dartcrane.gateway.parameters import RELAXED
from dartcrane_schemas import BatchState, Outcome
from dartcrane_schemas.jobs import MODELS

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
    422: "A parameter is wrong or unknown, or the body as a whole cannot be read.",
    503: "Redis or storage cannot be used, or no worker answers in time. Try again after Retry-After.",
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


def failures(*statuses: int) -> dict[int | str, Part]:
    responses: dict[int | str, Part] = {}
    for status in statuses:
        content = {problems.MEDIA_TYPE: {"schema": _schema("Problem")}}
        responses[status] = {"description": _FAILURES[status], "content": content}
        if status == 503:
            responses[status]["headers"] = {"Retry-After": _header("Seconds to wait.")}
    return responses


def _file_types() -> Part:
    form = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    content: Part = {media.FORM: {"schema": form | {"title": "Form", "additionalProperties": False}}}
    for media_type, name in media.INPUT_TYPES.items():
        # Given a schema for JSON, openapi-python-client writes a test of the body's type that cannot run.
        content[media_type] = {} if name == "json" else {"schema": _FILE}
        if name in _EXAMPLES:
            content[media_type]["example"] = _EXAMPLES[name]
    return content


_JOB = {
    "anyOf": [
        *(_schema(model.__name__) for model in MODELS.values()),
        {"description": "Anything else is taken too, and gets an outcome with an `error`."},
    ]
}
_JOBS = {"anyOf": [{"type": "array", "items": _JOB}, _JOB]}
_OUTCOMES = {"type": "array", "items": _schema("Outcome")}
_SCORE = {
    "operationId": "score",
    "summary": "Score",
    "description": "One job's outcome, or an array of them for an array. A bad job's has an `error`.",
    "parameters": [
        {
            "name": "relaxed",
            "in": "query",
            "description": RELAXED,
            "schema": {"type": "boolean", "default": False},
        }
    ],
    "requestBody": {"required": True, "content": {media.JSON: {"schema": _JOBS, "example": _DART}}},
}
_SCORED = {
    "description": "In an array, `row` is the job's place.",
    "content": {media.JSON: {"schema": {"anyOf": [_schema("Outcome"), _OUTCOMES]}}},
}

FILE_BODY = {"requestBody": {"required": False, "content": _file_types()}}
ACCEPTED = {"description": "The whole batch is stored.", "headers": {"Location": _header("The batch.")}}
# A generated client reads every answer as JSON, so it has to ask for that.
ACCEPT = {
    "parameters": [
        {
            "name": "Accept",
            "in": "header",
            "description": "The default is what generated clients send. With no header, JSON Lines comes.",
            "schema": {"type": "string", "default": media.JSON},
        }
    ]
}
OUTCOMES = {
    "description": "The outcomes, in input order. A download that fails ends without its last chunk.",
    "headers": {"Batch-State": _header("The state when the download began.", enum=get_args(BatchState))},
    "content": {
        media_type: {"schema": _OUTCOMES if name == "json" else _FILE}
        for media_type, name in media.OUTPUT_TYPES.items()
    },
}


def complete(generate: Callable[[], Part], *, secured: bool) -> Part:
    document = generate()
    responses = {200: _SCORED, **failures(408, 413, 415, 422, 503)}
    score = _SCORE | {"responses": {str(status): response for status, response in responses.items()}}
    document["paths"] = {single.PATH: {"post": score}, **document["paths"]}
    models: list[type[BaseModel]] = [*MODELS.values(), Outcome, problems.Problem]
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
