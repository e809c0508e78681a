"""The commands that act on a batch."""

import os
import sys
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING, Any

import click

from dartcrane.cli import options
from dartcrane.errors import BatchCancelledError, NotFinishedError
from dartcrane.formats.output.names import OutputFormat

if TYPE_CHECKING:
    from dartcrane_schemas import BatchStatus


@click.command()
@options.reading
@options.writing
@options.timeout
@options.redis_url
def score(
    file: str,
    output: str | None,
    output_format: OutputFormat | None,
    problems: bool,
    timeout: float | None,
    redis_url: str | None,
    **reading: Any,
) -> None:
    """Score FILE, and give the outcomes as they come.

    With no Redis named, this runs a private Redis and worker of its own. Either way, it leaves
    nothing behind. FILE may be - for standard input.

    \b
    Examples:
      dartcrane score jobs.jsonl
      dartcrane score answers.xlsx --problems
      dartcrane score jobs.csv.gz -o outcomes.csv
    """
    from dartcrane.cli.destination import Destination
    from dartcrane.cli.monitor import Monitor
    from dartcrane.client.private import private_stack
    from dartcrane.client.sync import Client
    from dartcrane.settings import load_settings

    destination = Destination(output, output_format, source=file)
    is_private = load_settings(redis_url=redis_url).redis_url is None
    with ExitStack() as stack:
        url = stack.enter_context(private_stack()) if is_private else redis_url
        client = stack.enter_context(Client(url, outage_seconds=0 if is_private else None))
        batch = stack.enter_context(client.stream(_jobs(file), **reading))
        # A bar would be drawn over what a person types, or what the pipe's reader prints.
        with_bar = not (destination.is_piped or (file == "-" and sys.stdin.isatty()))
        own_waits = ["upload", "workers"] if is_private else ["upload"]
        monitor = stack.enter_context(Monitor(batch, with_bar=with_bar, own_waits=own_waits))
        destination.write(batch.json_lines(problems=problems, timeout=timeout), monitor)
        status = batch.wait(timeout)
    _conclude(status)


@click.command()
@options.reading
@click.option("--key", help="Sending the same file with the same key again gives the same batch.")
@options.timeout
@options.redis_url
def submit(file: str, key: str | None, timeout: float | None, redis_url: str | None, **reading: Any) -> None:
    """Queue FILE as a batch, and print its id.

    \b
    Examples:
      id=$(dartcrane submit jobs.jsonl)
      dartcrane submit jobs.jsonl --key nightly-42     safe to run again after a failure
    """
    from dartcrane.cli.monitor import spinner
    from dartcrane.client.sync import Client

    with Client(redis_url) as client, spinner("uploading"):
        batch = client.submit(_jobs(file), key=key, timeout=timeout, **reading)
    click.echo(batch.id)


@click.command()
@options.batch_id
@click.option("--wait", is_flag=True, help="Wait for all the outcomes.")
@click.option("--offset", type=click.IntRange(min=0), default=0, metavar="N", help="Skip the first N.")
@options.writing
@options.timeout
@options.redis_url
def results(
    batch_id: str,
    wait: bool,
    offset: int,
    output: str | None,
    output_format: OutputFormat | None,
    problems: bool,
    timeout: float | None,
    redis_url: str | None,
) -> None:
    """Give a batch's outcomes so far, or all of them with --wait.

    \b
    Examples:
      dartcrane results ID --wait -o outcomes.csv
      dartcrane results ID --problems
    """
    from dartcrane.cli.destination import Destination
    from dartcrane.cli.monitor import Monitor
    from dartcrane.client.sync import Client

    destination = Destination(output, output_format)
    with Client(redis_url) as client:
        batch = client.batch(batch_id)
        status = batch.status()  # before the outcomes: if it says done, they are all there
        with Monitor(batch, with_bar=not destination.is_piped) as monitor:
            destination.write(
                batch.json_lines(wait=wait, offset=offset, problems=problems, timeout=timeout), monitor
            )
        _conclude(batch.wait(timeout) if wait and not status.ended else status)


@click.command()
@options.batch_id
@options.redis_url
def cancel(batch_id: str, redis_url: str | None) -> None:
    """Stop a batch. Its outcomes so far stay readable.

    Example: dartcrane cancel ID
    """
    from dartcrane.client.sync import Client

    with Client(redis_url) as client:
        client.batch(batch_id).cancel()


@click.command()
@options.batch_id
@options.redis_url
def delete(batch_id: str, redis_url: str | None) -> None:
    """Stop a batch and free its storage.

    Example: dartcrane delete ID
    """
    from dartcrane.client.sync import Client

    with Client(redis_url) as client:
        client.batch(batch_id).delete()


@click.command()
@click.argument("job")
@options.relaxed
@options.as_json
def explain(job: str, relaxed: bool, as_json: bool) -> None:
    """Show how a result comes about. JOB is a dart game, or a job as JSON. This needs no Redis.

    \b
    Examples:
      dartcrane explain '1S2D*3T'
      dartcrane explain --relaxed '{"board": [[0,2],[1,1]], "moves": [1,2,2]}'
    """
    import msgspec

    from dartcrane.cli.stories import show
    from dartcrane.formats.objects import single_chunk
    from dartcrane.scoring.explain import explain as story_of

    is_json = job.lstrip().startswith("{")
    story = story_of(single_chunk(os.fsencode(job) if is_json else {"dart_result": job}, relaxed=relaxed))
    if as_json:
        click.echo(msgspec.json.encode(story))
    else:
        show(story)


def _jobs(file: str) -> str | IO[bytes]:
    return open(sys.stdin.fileno(), "rb", closefd=False) if file == "-" else file


def _conclude(status: "BatchStatus") -> None:
    from dartcrane.cli.wording import summary

    if status.state == "cancelled":
        raise BatchCancelledError(f"batch {status.id} was cancelled after {summary(status)}")
    if status.state != "done":
        raise NotFinishedError(
            f"batch {status.id} is {status.state}, with {summary(status)} so far; --wait gives all"
        )
    click.echo(summary(status), err=True)
    sys.exit(bool(status.rejected or status.mismatched))


COMMANDS = [score, submit, results, cancel, delete, explain]
