"""How a command that has read a batch ends: with a summary, and an exit code."""

import sys
from typing import TYPE_CHECKING, NoReturn

import click

from dartcrane.cli.wording import summary
from dartcrane.errors import BatchCancelledError, InputError, NotFinishedError

if TYPE_CHECKING:
    from dartcrane.store.record import Record


def conclude(status: "Record") -> NoReturn:
    if status.state == "failed":
        raise InputError(status.error or f"batch {status.id} failed")
    if status.state == "cancelled":
        raise BatchCancelledError(f"batch {status.id} was cancelled after {summary(status)}")
    if status.state != "done":
        raise NotFinishedError(
            f"batch {status.id} is {status.state}, with {summary(status)} so far; --wait gives all"
        )
    conclude_so_far(status)


def conclude_so_far(status: "Record") -> NoReturn:
    click.echo(summary(status), err=True)
    sys.exit(1 if status.rejected or status.mismatched else 0)
