"""The commands that send jobs."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any

import click

from dartcrane.cli import options
from dartcrane.cli.destination import Destination
from dartcrane.cli.ending import conclude
from dartcrane.cli.monitor import Monitor, spinner
from dartcrane.cli.streams import standard_input, standard_output
from dartcrane.errors import DartcraneError, WaitTimeoutError
from dartcrane.formats.output.names import PART_FORMATS, OutputFormat

if TYPE_CHECKING:
    from dartcrane.client.sync import Client


@click.command()
@options.reading
@options.writing
@options.to
@options.timeout
@options.redis_url
def score(
    sources: tuple[str, ...],
    output: str | None,
    output_format: OutputFormat | None,
    problems: bool,
    to: str | None,
    timeout: float | None,
    redis_url: str | None,
    **reading: Any,
) -> None:
    """Score the jobs in each SOURCE, and give the outcomes as they come.

    A SOURCE is a file, a folder, a storage URL, or - for standard input. With no Redis named, this
    runs a private Redis and worker of its own.

    \b
    Examples:
      dartcrane score jobs.jsonl
      dartcrane score class.xlsx --problems --keep -o mend.xlsx
      dartcrane score a.csv b.csv more/ -o all.csv
      dartcrane score big.jsonl --to big-out --output-format parquet
    """
    jobs = _jobs(sources)
    is_private = not (redis_url or os.environ.get("DARTCRANE_REDIS_URL"))
    own_waits = ["upload", "workers"] if is_private else ["upload"]
    roots = [source for source in sources if source != "-"]
    if to is not None:
        if output is not None or problems:
            raise click.UsageError("--to takes every outcome, so it cannot go with -o or --problems")
        if output_format not in (None, *PART_FORMATS):
            raise click.UsageError(f"with --to, the output format is one of {', '.join(PART_FORMATS)}")
        with _private_client([*roots, to]) if is_private else _client(redis_url) as client:
            _score_to_folder(client, jobs, timeout, own_waits, to=to, output_format=output_format, **reading)
        return
    destination = Destination(output, output_format, sources)
    # A bar would be drawn over what a person types, or what the pipe's reader prints.
    is_typed = "-" in sources and sys.stdin.isatty()
    with (
        _private_client(roots) if is_private else _client(redis_url) as client,
        client.stream(jobs, output_format=destination.format, **reading) as batch,
    ):
        with Monitor(batch, with_bar=not (destination.is_piped or is_typed), own_waits=own_waits) as monitor:
            destination.write(batch.blocks(problems=problems, timeout=timeout), batch.output, monitor)
        conclude(batch.last_record(timeout))


@click.command()
@options.reading
@options.to
@click.option(
    "--output-format",
    type=click.Choice(PART_FORMATS, case_sensitive=False),
    help="The format of the parts in --to. By default, jsonl.",
)
@click.option("--key", help="Sending the same jobs with the same key again gives the same batch.")
@options.timeout
@options.redis_url
def submit(sources: tuple[str, ...], redis_url: str | None, **submitting: Any) -> None:
    """Queue the jobs in each SOURCE as one batch, and print its id.

    A SOURCE is a file, a folder, a storage URL, or - for standard input.

    \b
    Examples:
      id=$(dartcrane submit jobs.jsonl)
      dartcrane submit jobs.jsonl --key nightly-42     safe to run again after a failure
      dartcrane submit s3://scores/week1/ --to s3://scores/week1-out/
    """
    if submitting["output_format"] and submitting["to"] is None:
        raise click.UsageError("--output-format needs --to here; without it, choose the format in `results`")
    jobs, screen = _jobs(sources), standard_output()
    with _client(redis_url) as client, spinner("submitting"):
        batch = client.submit(jobs, **submitting)
    click.echo(batch.id, screen)


def _score_to_folder(
    client: "Client", jobs: Any, timeout: float | None, own_waits: list[str], **submitting: Any
) -> None:
    from dartcrane.client.connection import Deadline

    deadline = Deadline(timeout)
    with spinner("submitting"):
        batch = client.submit(jobs, timeout=timeout, **submitting)
    try:
        with Monitor(batch, with_bar=True, own_waits=own_waits):
            status = batch.last_record(deadline.left)
    except (KeyboardInterrupt, WaitTimeoutError):
        with suppress(DartcraneError):
            batch.cancel()
        raise
    conclude(status)


def _jobs(sources: Sequence[str]) -> str | list[str] | IO[bytes]:
    if len(sources) == 1:
        return standard_input() if sources[0] == "-" else sources[0]
    if "-" in sources:
        raise click.UsageError("- stands for standard input, which cannot go with other sources")
    return list(sources)


def _client(redis_url: str | None) -> "Client":
    from dartcrane.client.sync import Client

    return Client(redis_url)


@contextmanager
def _private_client(storage: list[str]) -> Iterator["Client"]:
    """As `Client.private`, but the worker starts while the client's modules load."""
    from dartcrane.client.private import private_stack
    from dartcrane.settings import load_settings
    from dartcrane.storage.roots import Roots

    try:
        with private_stack(list(Roots.from_setting(load_settings().storage, storage))) as url:
            from dartcrane.client.sync import Client

            with Client(url, outage_seconds=0, storage=storage) as client:
                yield client
    except WaitTimeoutError:
        # The client's own words would advise starting a worker, while ours may only be on its way up.
        raise WaitTimeoutError("timed out before every job was scored; allow more with --timeout") from None


COMMANDS = [score, submit]
