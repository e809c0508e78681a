"""The commands that run the service or look at it."""

import os
import socket
import sys

import click

from dartcrane.cli import options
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
@options.redis_url
def worker(concurrency: int | None, redis_url: str | None) -> None:
    """Run a worker. Workers on the same Redis share the load.

    Example: dartcrane worker -c 4 --redis-url redis://queue:6379/0
    """
    if redis_url:
        os.environ["DARTCRANE_REDIS_URL"] = redis_url
    from dartcrane import logs
    from dartcrane.app import app, settings

    logs.set_up(settings.log_format)  # Celery may warn before it sets up logging
    running = app.Worker(concurrency=concurrency, quiet=True)
    running.start()
    sys.exit(running.exitcode or 0)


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

    with Client(redis_url) as client:
        show(
            client.status if batch_id is None else client.batch(batch_id).status, as_json=as_json, watch=watch
        )


@click.command()
@options.redis_url
def health(redis_url: str | None) -> None:
    """Exit 0 if a worker on this host is consuming, else 1. For container probes.

    Example: dartcrane health
    """
    from dartcrane.settings import load_settings
    from dartcrane.store.server import Server
    from dartcrane.store.service import live_workers

    host = socket.gethostname()
    try:
        workers = live_workers(Server(load_settings(redis_url=redis_url).url, HEALTH_TIMEOUT))
    except DartcraneError as error:
        click.echo(f"unhealthy: {error}")
        sys.exit(1)
    healthy = any(worker.host == host for worker in workers)
    click.echo(
        f"healthy: a worker on {host} is consuming"
        if healthy
        else f"unhealthy: no worker on {host} is consuming"
    )
    sys.exit(not healthy)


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
