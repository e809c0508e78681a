"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from dartcrane.formats.names import INPUT_FORMATS
from dartcrane.formats.output.names import OUTPUT_FORMATS

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _columns(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        field, equals, name = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not FIELD=NAME, as in expected=answer")
        if columns.setdefault(field, name) != name:
            raise click.BadParameter(f"{field!r} is given two columns")
    return columns


redis_url = click.option(
    "--redis-url", metavar="URL", help="The Redis to use, in place of DARTCRANE_REDIS_URL."
)
batch_id = click.argument("batch_id", metavar="ID")
relaxed = click.option("--relaxed", is_flag=True, help="Allow games and boards outside the official sizes.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
timeout = click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Give up after this long, with exit code 5.",
)
reading = _together(
    click.argument("sources", metavar="SOURCE...", nargs=-1, required=True),
    click.option(
        "--format",
        type=click.Choice(INPUT_FORMATS, case_sensitive=False),
        help="The input's format. By default its extension tells, or else it is jsonl.",
    ),
    click.option("--encoding", metavar="NAME", help="The input's encoding, if it is not recognised."),
    click.option("--sheet", metavar="NAME", help="The sheet to read, if several in the workbook hold jobs."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_columns,
        metavar="FIELD=NAME",
        help="The column or key that holds a field, as in id=student. With no NAME, none does. Repeatable.",
    ),
    click.option("--keep", is_flag=True, help="Give each row's own fields with its outcome."),
    click.option("--name", metavar="NAME", help="A label for status and logs. By default, the file's name."),
    relaxed,
)
to = click.option(
    "--to", metavar="FOLDER", help="Have the workers write the outcomes in this new or empty folder."
)
writing = _together(
    click.option(
        "-o", "--output", metavar="OUT", help="Write to this file, which appears only once it is written."
    ),
    click.option(
        "--output-format",
        type=click.Choice(OUTPUT_FORMATS, case_sensitive=False),
        help="By default OUT's extension tells; a terminal gets a table, and a pipe jsonl.",
    ),
    click.option("--problems", is_flag=True, help="Give only errors and mismatches."),
)
