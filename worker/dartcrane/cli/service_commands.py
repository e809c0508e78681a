"""The commands that run the service or look at it."""

import os
import sys

import click

from dartcrane.cli import options
from dartcrane.cli.streams import standard_output
from dartcrane.errors import DartcraneError

HEALTH_TIMEOUT = 0.3


@click.command()
@click.option(
    "-c",
    "--concurrency",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes. By default, one for each usable core.",
)
@click.option(
    "-Q",
    "--queues",
    metavar="NAMES",
    help="The queues of plain Celery tasks to take, between commas. By default, dartcrane.",
)
@click.option("-E", "--task-events", is_flag=True, help="Send Celery's events, for Flower.")
@options.redis_url
def worker(concurrency: int | None, queues: str | None, task_events: bool, redis_url: str | None) -> None:
    """Run a worker. Workers on the same Redis share the load.

    Example: dartcrane worker -c 4 --redis-url redis://queue:6379/0
    """
    if redis_url:
        os.environ["DARTCRANE_REDIS_URL"] = redis_url
    from dartcrane.app import run_worker

    sys.exit(run_worker(concurrency=concurrency, queues=queues, events=task_events))


@click.command()
@click.argument("batch_id", metavar="[ID]", required=False)
@options.as_json
@click.option("--watch", is_flag=True, help="Keep it up to date, until the batch ends or Ctrl-C.")
@options.redis_url
def status(batch_id: str | None, as_json: bool, watch: bool, redis_url: str | None) -> None:
    """Show one batch or, with no ID, the whole service.

    \b
    Examples:
      dartcrane status ID --json
      dartcrane status --watch
    """
    from dartcrane.cli.status import show
    from dartcrane.client.sync import Client

    standard_output()
    with Client(redis_url) as client:
        read = client.status if batch_id is None else client.batch(batch_id).status
        show(read, as_json=as_json, watch=watch)


@click.command()
@options.redis_url
def health(redis_url: str | None) -> None:
    """Exit 0 if a worker on this host is consuming, else 1. For container probes.

    Example: dartcrane health
    """
    import socket

    from dartcrane.settings import load_settings
    from dartcrane.store.fleet import is_consuming
    from dartcrane.store.server import Server

    host = socket.gethostname()
    try:
        server = Server(load_settings(redis_url=redis_url).url, HEALTH_TIMEOUT)
        server.check_writable()
        if not is_consuming(server, host):
            raise DartcraneError(f"no worker on {host} is consuming")
    except DartcraneError as error:
        click.echo(f"unhealthy: {error}")
        sys.exit(1)
    click.echo(f"healthy: a worker on {host} is consuming")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback needs DARTCRANE_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, metavar="PORT")
@options.redis_url
def serve(host: str, port: int, redis_url: str | None) -> None:
    """Run the HTTP gateway. It describes its routes at /openapi.json.

    \b
    Examples:
      dartcrane serve
      DARTCRANE_TOKEN=$(cat token) dartcrane serve --host 0.0.0.0
    """
    from dartcrane.settings import load_settings

    try:
        from dartcrane import gateway
    except ModuleNotFoundError as missing:
        raise DartcraneError(f"the gateway needs {missing.name}: pip install 'dartcrane[http]'") from None
    gateway.serve(load_settings(redis_url=redis_url), host, port)


COMMANDS = [worker, status, health, serve]
