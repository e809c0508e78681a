"""Runs the scripts in `lua/`, each of which is one atomic change of state.

A script is sent as the files of `lua/shared/` and then its own. In them, `KEY.NAME` stands for the value of
NAME in keys.py.
"""

import re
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
# Redis defines the shared functions anew at each call, so the most frequent scripts get only what they use.
_LAST_SHARED = {"beat": "prelude", "count_lines": "record", "changed": "record"}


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
    """The whole script, as the linter sees it."""
    shared = SHARED[: SHARED.index(_LAST_SHARED.get(name, SHARED[-1])) + 1]
    files = [*(LUA / "shared" / f"{part}.lua" for part in shared), LUA / f"{name}.lua"]
    return "\n".join([f"local FORMAT_VERSION = {FORMAT_VERSION}", *(file.read_text() for file in files)])


@cache
def _compact(name: str) -> bytes:
    text = re.sub(r"\bKEY\.(\w+)", lambda found: repr(getattr(keys, found[1])), source(name))
    lines = map(str.strip, text.splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("--")).encode()


@cache
def _digest(name: str) -> str:
    return sha1(_compact(name), usedforsecurity=False).hexdigest()
