"""Shows the status of a batch or of the service."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

import click
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table

from dartcrane.cli.wording import REASONS, one_line
from dartcrane.errors import RedisUnavailableError
from dartcrane_schemas import BatchStatus, ServiceStatus, WorkerStatus

Status = BatchStatus | ServiceStatus
WATCH_SECONDS = 0.5
BATCHES_SHOWN = 20
_SHORT_REASONS = {
    "workers": "no workers",
    "room": "Redis full",
    "upload": "upload open",
    "storage": "storage",
    None: "",
}


def show(read: Callable[[], Status], *, as_json: bool, watch: bool) -> None:
    views = _watched(read) if watch else iter([read()])
    console = Console(markup=False, emoji=False, highlight=False)
    if watch and console.is_terminal and not as_json:
        with Live(console=console, auto_refresh=False) as live:
            for view in views:
                live.update(_render(view), refresh=True)
        return
    if not console.is_terminal:
        console.width = 200
    for view in views:
        if as_json:
            _print_json(view)
        else:
            with console.capture() as shown:  # Rich would answer a closed pipe with an exit code of its own
                console.print(_render(view))
            click.echo(shown.get(), nl=False)


def _print_json(view: Status | str) -> None:
    if isinstance(view, str):
        click.echo(view, err=True)
    else:
        click.echo(view.model_dump_json())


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
    rejected = f"{status.rejected:,}"
    if status.errors:
        codes = ", ".join(f"{count:,} {code}" for code, count in sorted(status.errors.items()))
        rejected += f" ({codes})"
    facts = {
        "batch": status.id,
        "name": status.name,
        "created": _moment(status.created_at),
        "state": status.state,
        "error": status.error,
        "waiting": REASONS[status.waiting_for] if status.waiting_for else None,
        "folder": status.to,
        "jobs": f"{status.total:,}",
        "scored": f"{status.scored:,}",
        "rejected": rejected,
        "mismatched": f"{status.mismatched:,}",
        "workers": str(status.workers),
        "rate": f"{status.jobs_per_second:,.0f} jobs/s" if status.jobs_per_second else None,
        "time left": str(timedelta(seconds=round(status.seconds_left))) if status.seconds_left else None,
        "expires": _moment(status.expires_at),
    }
    return "\n".join(f"{name:<12}{one_line(fact)}" for name, fact in facts.items() if fact)


def _service(status: ServiceStatus) -> Iterator[RenderableType]:
    backlog = f"backlog  {_some(status.backlog_jobs, 'job')} in {_some(status.backlog_chunks, 'chunk')}"
    if status.backlog_chunks:
        backlog += f", the oldest for {status.oldest_waiting_seconds:,.0f} s"
    yield backlog
    limit = f"of {status.max_memory >> 20:,} MiB" if status.max_memory else "MiB, with no limit"
    yield f"memory   Redis uses {status.used_memory >> 20:,} {limit}\n"

    yield _workers(status.workers) if status.workers else REASONS["workers"]
    if status.worker_count > len(status.workers):
        yield f"and {status.worker_count - len(status.workers):,} more"
    yield ""

    yield _batches(status.batches) if status.batches else "no batches"
    if len(status.batches) > BATCHES_SHOWN:
        yield "and more, which --json lists"


def _workers(workers: list[WorkerStatus]) -> Table:
    table = _table("worker", _number("processes"), _number("jobs/s"))
    for worker in workers:
        table.add_row(worker.name, str(worker.processes), f"{worker.jobs_per_second:,.0f}")
    return table


def _batches(batches: list[BatchStatus]) -> Table:
    identity = Column("batch", min_width=32), Column("name", max_width=40, overflow="fold"), "created"
    table = _table(*identity, "state", _number("finished"), _number("jobs"), "waiting")
    for batch in sorted(batches, key=lambda batch: batch.ended)[:BATCHES_SHOWN]:
        table.add_row(
            batch.id,
            one_line(batch.name or ""),
            f"{batch.created_at.astimezone():%m-%d %H:%M}",
            batch.state,
            f"{batch.scored + batch.rejected:,}",
            f"{batch.total:,}",
            _SHORT_REASONS[batch.waiting_for],
        )
    return table


def _moment(when: datetime) -> str:
    return f"{when.astimezone():%Y-%m-%d %H:%M %Z}"


def _some(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _table(*columns: str | Column) -> Table:
    return Table(*columns, box=None, pad_edge=False)


def _number(header: str) -> Column:
    return Column(header, justify="right")
