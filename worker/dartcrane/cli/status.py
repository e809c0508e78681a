"""Shows the status of a batch or of the service."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta

import click
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table

from dartcrane.cli.wording import REASONS
from dartcrane.client.batch import NO_WORKERS
from dartcrane.errors import RedisUnavailableError
from dartcrane_schemas import BatchStatus, ServiceStatus

Status = BatchStatus | ServiceStatus
WATCH_SECONDS = 0.5
BATCHES_SHOWN = 20
_SHORT_REASONS = {"workers": "no workers", "room": "Redis full", "upload": "upload open", None: ""}


def show(read: Callable[[], Status], *, as_json: bool, watch: bool) -> None:
    views = _watched(read) if watch else iter([read()])
    console = Console(markup=False, highlight=False)
    if watch and console.is_terminal and not as_json:
        with Live(console=console, auto_refresh=False) as live:
            for view in views:
                live.update(_render(view), refresh=True)
        return
    if not console.is_terminal:
        console.width = 200
    for view in views:
        if as_json:
            click.echo(view if isinstance(view, str) else view.model_dump_json(), err=isinstance(view, str))
        else:
            with console.capture() as shown:  # Rich would answer a closed pipe with an exit code of its own
                console.print(_render(view))
            click.echo(shown.get(), nl=False)


def _watched(read: Callable[[], Status]) -> Iterator[Status | str]:
    view: Status | str = read()
    yield view
    while not (isinstance(view, BatchStatus) and view.ended):
        time.sleep(WATCH_SECONDS)
        try:
            view = read()
        except RedisUnavailableError as error:
            view = str(error)
        yield view


def _render(view: Status | str) -> RenderableType:
    if isinstance(view, str):
        return view
    return _batch(view) if isinstance(view, BatchStatus) else Group(*_service(view))


def _batch(status: BatchStatus) -> str:
    errors = ", ".join(f"{count:,} {code}" for code, count in sorted(status.errors.items()))
    facts = {
        "batch": status.id,
        "state": status.state,
        "waiting": status.waiting_for and REASONS[status.waiting_for],
        "jobs": f"{status.total:,}",
        "scored": f"{status.scored:,}",
        "rejected": f"{status.rejected:,}" + f" ({errors})" * bool(errors),
        "mismatched": f"{status.mismatched:,}",
        "workers": str(status.workers),
        "rate": status.jobs_per_second and f"{status.jobs_per_second:,.0f} jobs/s",
        "time left": status.seconds_left and str(timedelta(seconds=round(status.seconds_left))),
        "expires": f"{status.expires_at.astimezone():%Y-%m-%d %H:%M %Z}",
    }
    return "\n".join(f"{name:<12}{fact}" for name, fact in facts.items() if fact)


def _service(status: ServiceStatus) -> Iterator[RenderableType]:
    limit = f"of {status.max_memory >> 20:,} MiB" if status.max_memory else "MiB, with no limit"
    oldest = f", the oldest for {status.oldest_waiting_seconds:,.0f} s" * bool(status.backlog_chunks)
    yield f"backlog  {_some(status.backlog_jobs, 'job')} in {_some(status.backlog_chunks, 'chunk')}{oldest}"
    yield f"memory   Redis uses {status.used_memory >> 20:,} {limit}\n"

    workers = _table("worker", _number("processes"), _number("jobs/s"))
    for worker in status.workers:
        workers.add_row(worker.name, str(worker.processes), f"{worker.jobs_per_second:,.0f}")
    yield workers if status.workers else NO_WORKERS
    yield ""

    batches = _table(Column("batch", min_width=32), "state", _number("finished"), _number("jobs"), "waiting")
    for batch in sorted(status.batches, key=lambda batch: batch.ended)[:BATCHES_SHOWN]:
        finished = f"{batch.scored + batch.rejected:,}"
        batches.add_row(
            batch.id, batch.state, finished, f"{batch.total:,}", _SHORT_REASONS[batch.waiting_for]
        )
    yield batches if status.batches else "no batches"
    if len(status.batches) > BATCHES_SHOWN:
        yield "and more, which --json lists"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _table(*columns: str | Column) -> Table:
    return Table(*columns, box=None, pad_edge=False)


def _number(header: str) -> Column:
    return Column(header, justify="right")
