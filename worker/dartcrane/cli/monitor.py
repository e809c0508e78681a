"""Keeps a person informed during a wait: a progress bar on a terminal, and a word when nothing moves."""

import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, Self

import click

from dartcrane.cli.wording import REASONS
from dartcrane.errors import DartcraneError, RedisUnavailableError

if TYPE_CHECKING:
    from rich.progress import Progress

    from dartcrane.client.batch import Batch
    from dartcrane.store.record import Record

DRAW_SECONDS = 0.25
LOOK_SECONDS = 1  # with no bar to draw
SPEAK_AFTER_SECONDS = 0.75


class Monitor:
    def __init__(self, batch: "Batch", *, with_bar: bool, own_waits: Collection[str] = ()) -> None:
        """`own_waits` are the values of `waiting_for` that this command is itself seeing to."""
        self._batch = batch
        self._with_bar = with_bar and sys.stderr.isatty()
        self._own_waits = own_waits
        self._over = Event()
        self._screen = Lock()
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self.bar_hidden():
            self._over.set()

    @contextmanager
    def bar_hidden(self) -> Iterator[None]:
        """For writing to the terminal. The bar comes back below at the next look."""
        with self._screen:
            if self._bar:
                self._bar.stop()
            yield

    def _watch(self) -> None:
        interval = DRAW_SECONDS if self._with_bar else LOOK_SECONDS
        last_reason, since, is_said = None, 0.0, False
        while not self._over.wait(interval):
            reason = self._look()
            if reason != last_reason:
                last_reason, since, is_said = reason, time.monotonic(), False
            if reason and not is_said and time.monotonic() - since >= SPEAK_AFTER_SECONDS:
                is_said = True
                with self.bar_hidden():
                    click.echo(f"dartcrane: waiting: {reason}", err=True)

    def _look(self) -> str | None:
        """Update the bar, and return why the batch is not moving."""
        try:
            status = self._batch.record()
        except DartcraneError as error:  # the main thread meets it too, and decides
            return str(error) if isinstance(error, RedisUnavailableError) else None
        with self._screen:
            if self._with_bar and not self._over.is_set():
                self._draw(status)
        if status.waiting_for is None or status.waiting_for in self._own_waits:
            return None
        return REASONS[status.waiting_for]

    def _draw(self, status: "Record") -> None:
        if self._bar is None:
            self._bar = _new_bar()
        finished = status.scored + status.rejected
        share = self._batch.share_done(status)
        self._bar.update(
            self._bar.task_ids[0],
            completed=share or 0,
            total=None if share is None else 1,
            jobs=finished,
            rate=status.jobs_per_second or 0,
        )
        self._bar.start()
        self._bar.refresh()


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = (
        BarColumn(),
        "{task.fields[jobs]:,} jobs",
        "{task.fields[rate]:,.0f}/s",
        TimeRemainingColumn(),
        "left",
    )
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
    )
    bar.add_task("", total=None, jobs=0, rate=0)
    return bar


@contextmanager
def spinner(text: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(text):
        yield
