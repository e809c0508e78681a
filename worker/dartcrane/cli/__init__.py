"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import os
import signal
import sys
from contextlib import suppress
from io import StringIO

import click

from dartcrane.cli import batch_commands, sending_commands, service_commands
from dartcrane.cli.tuning import tune
from dartcrane.cli.wording import harmless
from dartcrane.errors import DartcraneError

INTERRUPTED = 130
PIPE_CLOSED = 141  # what a shell reports of any program cut off by `head`


class _Group(click.Group):
    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
        except DartcraneError as error:
            click.echo(f"dartcrane: {harmless(error.with_option())}", err=True)
            context.exit(error.exit_code)
        except KeyboardInterrupt:
            context.exit(INTERRUPTED)
        except BrokenPipeError:
            context.exit(PIPE_CLOSED)
        except OSError as error:  # such as a full disk under standard output
            click.echo(f"dartcrane: {error.strerror or error}", err=True)
            context.exit(DartcraneError.exit_code)


@click.group(
    cls=_Group,
    commands=[*sending_commands.COMMANDS, *batch_commands.COMMANDS, *service_commands.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="dartcrane", message="dartcrane %(version)s")
def cli() -> None:
    """Score dart and crane puzzle jobs in bulk, through Celery and Redis.

    \b
    Examples:
      dartcrane score jobs.csv              score a file, with nothing else running
      dartcrane worker                      run a worker on the Redis at localhost
      dartcrane submit jobs.jsonl           queue a file there, and print its id
      dartcrane results ID --wait           fetch its outcomes

    \b
    Exit codes:
      0  all scored                         3  Redis unreachable or full
      1  rejected or mismatched rows        4  unknown or expired id
      2  wrong usage or unreadable file     5  timed out or cancelled
    """


def main() -> None:
    tune(is_gateway="serve" in sys.argv)
    if sys.stderr is None:  # the shell closed it
        sys.stderr = StringIO()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)  # so that it cleans up as Ctrl-C does
    try:
        cli(prog_name="dartcrane")
    except SystemExit as leaving:
        if sys.stdout is not None:
            with suppress(OSError):
                sys.stdout.flush()
        # Unloading the modules would take longer than most commands, and a thread may be reading a pipe.
        os._exit(leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None))
