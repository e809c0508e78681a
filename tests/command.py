"""Runs a command in this process, which spares a test the start of an interpreter."""

from typing import NamedTuple

from click.testing import CliRunner

from dartcrane.cli import cli


class Done(NamedTuple):
    returncode: int
    stdout: bytes
    stderr: str


def run(*arguments, **settings):
    variables = {f"DARTCRANE_{name.upper()}": str(value) for name, value in settings.items()}
    done = CliRunner().invoke(
        cli, list(map(str, arguments)), env=variables, catch_exceptions=False, prog_name="dartcrane"
    )
    return Done(done.exit_code, done.stdout_bytes, done.stderr)
