"""The schemas that every job passes before it is solved.

They take many jobs at once, a column at a time, which costs a fraction of a model for each job.
The order of the fields is the order of blame: a job is told of the first column that refuses it.
Sizes come last, so a job that is blamed for its size has nothing else wrong with it.
"""

from functools import cache
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonPositiveInt

from dartcrane_schemas.jobs import Cell, JobId, Move
from dartcrane_schemas.limits import Sizes

Never = Literal[0]


class Columns(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    id: list[JobId]
    expected: list[int | None]


@cache
def dart_columns(sizes: Sizes) -> type[Columns]:
    class DartColumns(Columns):
        kind: list[Literal["dart", None]]
        has_crane_fields: list[Literal[False]]
        dart_result: list[Annotated[str, Field(pattern=sizes.game_pattern)]]

    return DartColumns


@cache
def crane_columns(sizes: Sizes) -> type[Columns]:
    class CraneColumns(Columns):
        """Boards and moves appear as measurements: a list is within bounds when its extremes are."""

        kind: list[Literal["crane", None]]
        board_is_unreadable: list[Never]
        moves_are_unreadable: list[Never]
        longest_row_minus_shortest: list[Never]
        lowest_cell: list[Cell]
        highest_cell: list[Cell]
        lowest_move: list[Move]
        highest_move_minus_width: list[NonPositiveInt]
        height: list[Annotated[int, sizes.side.as_value()]]
        width: list[Annotated[int, sizes.side.as_value()]]
        height_minus_width: list[Annotated[int, Field(ge=0, le=0) if sizes.square else Field()]]
        move_count: list[Annotated[int, sizes.moves.as_value()]]

    return CraneColumns
