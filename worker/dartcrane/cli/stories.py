"""Shows the steps of a game."""

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from dartcrane.scoring.explain import CraneStory, DartStory, Move, Throw

_COLOURS = [
    "red",
    "green",
    "yellow",
    "blue",
    "magenta",
    "cyan",
    "dark_orange",
    "orchid",
    "spring_green2",
    "tan",
]
_BASKET_TOP = 8


def show(story: DartStory | CraneStory) -> None:
    console = Console(highlight=False, markup=False, soft_wrap=True)
    if isinstance(story, DartStory):
        table = Table("throw", "", _number("value"), "option", _number("points"), box=None, pad_edge=False)
        for throw in story.steps:
            table.add_row(str(throw.throw), throw.text, str(throw.value), _option(throw), str(throw.points))
        console.print(table)
    else:
        _show_crane(story, console)
    verdict = "as expected" if story.expected == story.result else f"but {story.expected} was expected"
    console.print(f"\nresult: {story.result}" + f", {verdict}" * (story.expected is not None), style="bold")


def _number(header: str) -> Column:
    return Column(header, justify="right")


def _option(throw: Throw) -> str:
    if throw.option is None:
        return ""
    changes = " and ".join(
        f"throw {change.throw} ({change.before} -> {change.after})" for change in throw.changes
    )
    return f"{throw.option} {'doubles' if throw.option == '*' else 'negates'} {changes or 'only zeros'}"


def _show_crane(story: CraneStory, console: Console) -> None:
    width = len(str(max(len(story.board[0]), *map(max, story.board)))) + 2
    console.print(
        "".join(f"{column:>{width}}" for column in range(1, len(story.board[0]) + 1)), style="underline"
    )
    for row in story.board:
        console.print(Text.assemble(*(_doll(doll, width) for doll in row)))
    console.print("\nmove  column  doll  basket", style="bold")
    for move in story.steps:
        console.print(_move(move))


def _move(move: Move) -> Text:
    basket = Text(" ").join(_doll(doll, 1) for doll in move.basket[-_BASKET_TOP:]) or "empty"
    note = (
        f"  (two {move.doll}s vanish)" if move.vanished else "  (the column is empty)" * (move.doll is None)
    )
    hidden = "... " * (move.basket_size > _BASKET_TOP)
    return Text.assemble(
        f"{move.move:>4}{move.column:>8}", _doll(move.doll or 0, 6), "  ", hidden, basket, note
    )


def _doll(doll: int, width: int) -> Text:
    return Text(
        f"{doll or '.':>{width}}", style=f"bold {_COLOURS[(doll - 1) % len(_COLOURS)]}" if doll else "dim"
    )
