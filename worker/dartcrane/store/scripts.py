"""Runs the scripts in `lua/`, each of which is one atomic change of state.

A script is sent as: `KEY`, a table of the names in keys.py; the files of `lua/shared/`; its own file.
"""

from collections.abc import Callable
from functools import cache
from hashlib import sha1
from pathlib import Path
from typing import Any, NamedTuple

from dartcrane.chunk import FORMAT_VERSION
from dartcrane.store import keys
from dartcrane.store.server import Command, ScriptMissingError, Server

LUA = Path(__file__).with_name("lua")
SHARED = ("prelude", "record", "turns", "backlog", "progress")  # each may use those before it


class Script(NamedTuple):
    name: str
    arguments: tuple[object, ...]


def script(name: str, *arguments: object) -> Script:
    return Script(name, arguments)


def run(server: Server, *steps: Script | Command) -> list[Any]:
    """Send scripts and plain commands in one round trip, and return their replies."""
    return _send(server, server.run, steps)


def run_atomically(server: Server, *steps: Script | Command) -> list[Any]:
    return _send(server, server.run_atomically, steps)


def _send(server: Server, send: Callable[..., list[Any]], steps: tuple[Script | Command, ...]) -> list[Any]:
    commands = [_as_command(step) for step in steps]
    try:
        return send(*commands)
    except ScriptMissingError:  # Redis is new, or has restarted. Every step can be repeated without harm.
        _load_all(server)
        return send(*commands)


def _load_all(server: Server) -> None:
    # `claim` comes last. If it ran beside a script that is missing, its chunk would wait out a lease.
    names = [file.stem for file in LUA.glob("*.lua") if file.stem != "claim"]
    server.run(*(("SCRIPT", "LOAD", _compact(name)) for name in [*names, "claim"]))


def _as_command(step: Script | Command) -> Command:
    if isinstance(step, Script):
        return ("EVALSHA", _digest(step.name), 0, *step.arguments)
    return step


def source(name: str) -> str:
    """The whole script, as Redis and the linter see it."""
    names = [f"  {key} = '{value}'," for key, value in _key_names().items()]
    files = [*(LUA / "shared" / f"{part}.lua" for part in SHARED), LUA / f"{name}.lua"]
    lines = ["local KEY = {", *names, "}", f"local FORMAT_VERSION = {FORMAT_VERSION}"]
    return "\n".join([*lines, *(file.read_text() for file in files)])


def _key_names() -> dict[str, str]:
    return {key: value for key, value in vars(keys).items() if key.isupper() and not key.startswith("_")}


@cache
def _compact(name: str) -> bytes:
    lines = map(str.strip, source(name).splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("--")).encode()


@cache
def _digest(name: str) -> str:
    return sha1(_compact(name), usedforsecurity=False).hexdigest()
