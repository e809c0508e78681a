"""Shows the steps of a game."""

import os

import click
import msgspec
from rich.console import Console

from dartcrane.formats.fields import BARE_FIELD
from dartcrane.formats.objects import single_chunk
from dartcrane.scoring.explain import explain


def tell(job: str, *, relaxed: bool, as_json: bool) -> None:
    """`job` is a job as JSON, or a game of text alone."""
    is_json = job.lstrip().startswith("{")
    story = explain(single_chunk(os.fsencode(job) if is_json else {BARE_FIELD: job}, relaxed=relaxed))
    if as_json:
        told = {"kind": story.game.kind, "result": story.result, "expected": story.expected, **story.steps}
        click.echo(msgspec.json.encode(told))
        return
    console = Console(highlight=False, emoji=False, soft_wrap=True)
    for line in story.game.draw(**story.steps):
        console.print(line)
    verdict = f"result: {story.result}"
    if story.expected == story.result:
        verdict += ", as expected"
    elif story.expected is not None:
        verdict += f", but {story.expected} was expected"
    console.print(f"\n{verdict}", style="bold")
