"""The commands that act on a stored batch, and `explain`."""

from collections.abc import Iterator
from contextlib import suppress

import click

from dartcrane.chunk import Block
from dartcrane.cli import options
from dartcrane.cli.destination import Destination
from dartcrane.cli.ending import conclude, conclude_so_far
from dartcrane.cli.monitor import Monitor
from dartcrane.cli.streams import standard_output
from dartcrane.errors import InputError
from dartcrane.formats.output.names import OutputFormat


@click.command()
@options.batch_id
@click.option("--wait", "--follow", "wait", is_flag=True, help="Give outcomes as they come, until the end.")
@click.option("--offset", type=click.IntRange(min=0), default=0, metavar="N", help="Skip the first N.")
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Give N at most.")
@options.writing
@options.timeout
@options.redis_url
def results(
    batch_id: str,
    wait: bool,
    offset: int,
    limit: int | None,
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
      dartcrane results ID --problems --limit 100
    """
    from dartcrane.client.sync import Client

    destination = Destination(output, output_format)
    with Client(redis_url) as client:
        batch = client.batch(batch_id)
        status = batch.record()  # before the outcomes: if it says done, they are all there
        blocks = batch.blocks(wait=wait, offset=offset, limit=limit, problems=problems, timeout=timeout)
        with Monitor(batch, with_bar=not destination.is_piped) as monitor:
            destination.write(_until_failure(blocks), batch.output, monitor)
        if wait and not status.ended:
            status = batch.last_record(timeout) if limit is None else batch.record()
        if wait and not status.ended:  # the limit was reached, so there is no more to wait for
            conclude_so_far(status)
        conclude(status)


def _until_failure(blocks: Iterator[Block]) -> Iterator[Block]:
    """The outcomes of a failed batch still make a whole file. Its status then tells of the failure."""
    with suppress(InputError):
        yield from blocks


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
    from dartcrane.cli.stories import tell

    standard_output()
    tell(job, relaxed=relaxed, as_json=as_json)


COMMANDS = [results, cancel, delete, explain]
