"""The routes' parameters. Their descriptions are part of the OpenAPI document."""

from collections.abc import Collection, Iterable
from typing import Annotated, Literal

from fastapi import Depends, Header, HTTPException, Path, Request
from pydantic import BaseModel, Field

from dartcrane.gateway.service import Service

LONGEST_WAIT_SECONDS = 60
MOST_OUTCOMES = 2**53  # Redis's scripts count no further
RELAXED = "Allow games and boards outside the official sizes."


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
BatchId = Annotated[str, Path(alias="id", examples=["5f0c1d7e9a3b4c68b2e1f4a7d8c90b35"])]
Key = Annotated[str | None, Header(min_length=1, description="The same key and content give the same batch.")]
Text = Annotated[str, Field(min_length=1)]


class StatusQuery(BaseModel):
    wait: float = Field(0, ge=0, le=LONGEST_WAIT_SECONDS, description="Seconds to wait for the batch to end.")


class SubmitQuery(StatusQuery):
    relaxed: bool = Field(False, description=RELAXED)
    sheet: str | None = Field(None, description="The sheet to read, if several hold jobs.")
    column: list[Annotated[str, Field(json_schema_extra={"pattern": "="})]] = Field(
        [], description="`FIELD=NAME`: the column or key that holds a field. With no name, none does."
    )
    keep: bool = Field(False, description="Give each outcome with its row's own fields.")
    name: str | None = Field(None, description="A label for the batch; by default, the name of its file.")
    source: list[Text] = Field(
        [], description="In place of a body: files, folders or storage URLs inside the workers' roots."
    )
    to: Text | None = Field(None, description="A new or empty folder, inside the roots, for the outcomes.")
    output_format: Literal["jsonl", "csv", "parquet"] | None = Field(
        None, description="The format of the files in that folder."
    )

    @property
    def columns(self) -> dict[str, str]:
        columns: dict[str, str] = {}
        for given in self.column:
            field, equals, name = given.partition("=")
            if not equals:
                raise HTTPException(422, f"column: {given[:100]!r} is not FIELD=NAME, as in expected=answer")
            if columns.setdefault(field, name) != name:
                raise HTTPException(422, f"column: {field[:100]!r} is given two columns")
        return columns


class ResultsQuery(StatusQuery):
    offset: int = Field(0, ge=0, le=MOST_OUTCOMES, description="Skip this many of what would be given.")
    limit: int | None = Field(None, ge=0, le=MOST_OUTCOMES, description="Give at most this many.")
    problems: bool = Field(False, description="Give only errors and mismatches.")
    follow: bool = Field(False, description="Send outcomes as they become ready, until the batch ends.")


async def only_known_parameters(request: Request) -> None:
    """Those that the OpenAPI document gives for this route."""
    if request.query_params:
        operations = request.app.openapi()["paths"].get(request.scope["route"].path, {})
        parameters = operations.get(request.method.lower(), {}).get("parameters", [])
        refuse_unknown(
            request.query_params, [found["name"] for found in parameters if found["in"] == "query"]
        )


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise HTTPException(422, f"there is no parameter {name[:100]!r}; this route takes {takes}")
