"""Jobs of the official sizes as producers write them, and the source of their JSON Schema."""

from typing import Annotated, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from dartcrane_schemas.limits import CELL, FIRST_COLUMN, OFFICIAL

JobId = str | int | None
Cell = Annotated[int, CELL.as_value()]
Move = Annotated[int, Field(ge=FIRST_COLUMN)]


class _Job(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    id: JobId = Field(None, description="Comes back in the outcome as given.")
    expected: int | None = Field(None, description="An answer to check the result against.")


class DartJob(_Job):
    """A game of darts."""

    kind: Literal["dart"] = "dart"
    dart_result: str = Field(
        pattern=OFFICIAL.game_pattern,
        validation_alias=AliasChoices("dart_result", "dartResult"),
        examples=["1S2D*3T"],
    )

    @classmethod
    def game_fields(cls) -> dict[str, object]:
        return {"dart_result": str}


class CraneJob(_Job):
    """A crane game. The worker also checks that the board is square and has every column moved to."""

    kind: Literal["crane"] = "crane"
    board: Annotated[list[Annotated[list[Cell], OFFICIAL.side.as_length()]], OFFICIAL.side.as_length()] = (
        Field(
            description="Top row first; 0 is an empty cell.",
            examples=[[[0, 0, 0, 0, 0], [0, 0, 1, 0, 3], [0, 2, 5, 0, 1], [4, 2, 4, 4, 2], [3, 5, 1, 3, 1]]],
        )
    )
    moves: Annotated[list[Move], OFFICIAL.moves.as_length()] = Field(
        description="Column numbers, counted from 1.", examples=[[1, 5, 3, 5, 1, 2, 1, 4]]
    )

    @classmethod
    def game_fields(cls) -> dict[str, object]:
        return {"board": list[list[int]], "moves": list[int]}


Job = DartJob | CraneJob
MODELS: dict[str, type[DartJob | CraneJob]] = {"dart": DartJob, "crane": CraneJob}
