"""What a job comes to."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from dartcrane_schemas.base import JobId
from dartcrane_schemas.faults import ErrorCode
from dartcrane_schemas.jobs import MODELS

Kind = Annotated[str, WithJsonSchema({"type": "string", "enum": list(MODELS)})]


class JobError(BaseModel):
    """Why a job was rejected."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    code: ErrorCode
    field: str | None = Field(description="The field at fault, or null if it is the whole row.")
    message: str = Field(description="What is wrong, where, and what is allowed.")


class Outcome(BaseModel):
    """One job's `result` or its `error`. In JSON, fields without a value are left out."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        json_schema_extra={"examples": [{"row": 1, "id": "a1", "kind": next(iter(MODELS)), "result": 37}]},
    )

    file: str | None = Field(None, description="The job's file, in a batch of several.")
    row: int = Field(description="The job's line, sheet row or place in an array, from 1.")
    id: JobId = None
    kind: Kind | None = None
    result: int | None = None
    expected: int | None = None
    match: bool | None = Field(None, description="Whether `result` equals `expected`, if that was given.")
    error: JobError | None = None
    input: dict[str, Any] | str | None = Field(
        None, description="With `keep`, the row's own fields; its text, if it is not an object."
    )
