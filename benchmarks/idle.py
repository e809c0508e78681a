"""What a large fleet costs Redis when there is no work. Simulated workers repeat what a real one sends."""

import asyncio
import resource
import time
from itertools import count
from typing import NamedTuple

from redis.asyncio import Connection

from benchmarks.processes import cpu_seconds, running_service
from dartcrane.store.connections import CONFIRM_EVERY_SECONDS
from dartcrane.worker.pulse import BEAT_SECONDS

IDLE_WORKERS = 1_000
LISTENING_SECONDS = CONFIRM_EVERY_SECONDS + 3 * BEAT_SECONDS
SETTLING_SECONDS, MEASURED_SECONDS = 5, 6
BEATS_A_ROLE_CHECK = int(CONFIRM_EVERY_SECONDS / BEAT_SECONDS)
MOST_CONNECTIONS = 12_000  # these workers alone would reach the default


class Habits(NamedTuple):
    beat: list[str]
    role_check: list[str]
    sweep: list[str]  # sent only if a beat says so
    scan: list[str]  # sent only if a sweep says so
    pops: list[list[str]]
    connections: int


def idle_share():
    """The share of a core that Redis uses."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with running_service("--maxclients", MOST_CONNECTIONS) as service:
        habits = _overhear(service)
        service.worker.kill()
        return asyncio.run(_simulate(service, habits))


def _overhear(service):
    heard = {}
    with service.redis.monitor() as monitor:
        ends = time.monotonic() + LISTENING_SECONDS
        while time.monotonic() < ends:
            entry = monitor.next_command()
            words = entry["command"].split()
            if entry["client_type"] != "lua":
                heard[words[0], len(words)] = words
    commands = [heard[shape] for shape in sorted(heard)]
    if [words[0] for words in commands] != ["BRPOP", "BRPOP", "EVALSHA", "EVALSHA", "INFO", "ZRANGEBYSCORE"]:
        raise SystemExit(f"an idle worker sends other commands than the simulated ones would: {commands}")
    *pops, sweep, beat, role_check, scan = commands
    return Habits(beat, role_check, sweep, scan, pops, connections=len(service.redis.client_list()) - 1)


async def _simulate(service, habits):
    async with asyncio.TaskGroup() as group:
        workers = [group.create_task(_idle(service.port, habits, number)) for number in range(IDLE_WORKERS)]
        await asyncio.sleep(SETTLING_SECONDS)
        before = cpu_seconds(service.server.popen.pid)
        await asyncio.sleep(MEASURED_SECONDS)
        used = cpu_seconds(service.server.popen.pid) - before
        with service.client() as client:
            if (alive := client.status().worker_count) != IDLE_WORKERS:
                raise SystemExit(f"Redis counts {alive} of the {IDLE_WORKERS} simulated workers")
        for worker in workers:
            worker.cancel()
    return used / MEASURED_SECONDS


async def _idle(port, habits, number):
    await asyncio.sleep(BEAT_SECONDS * number / IDLE_WORKERS)  # real workers are out of step too
    connections = [_connection(port) for _ in range(habits.connections)]
    try:
        for connection in connections:
            await connection.connect()
        popping = map(_pop_for_ever, connections[1:], habits.pops)
        await asyncio.gather(_beat_for_ever(connections[0], habits, number), *popping)
    finally:
        for connection in connections:
            await connection.disconnect(nowait=True)


async def _beat_for_ever(connection, habits, number):
    *script, _name, _host, processes = habits.beat
    due = time.monotonic()
    for beat in count(number):
        due += BEAT_SECONDS  # a beat that is late is made up for
        if beat % BEATS_A_ROLE_CHECK == 0:
            await _ask(connection, habits.role_check)
        if await _ask(connection, [*script, f"worker-{number}", f"host-{number}", processes]):
            must_scan, _ = await _ask(connection, habits.sweep)
            if must_scan:
                await _ask(connection, habits.scan)
        await asyncio.sleep(due - time.monotonic())


async def _pop_for_ever(connection, pop):
    while True:
        await _ask(connection, pop)


async def _ask(connection, words):
    await connection.send_command(*words)
    return await connection.read_response()


def _connection(port):
    return Connection(host="127.0.0.1", port=port, protocol=2, socket_timeout=None, driver_info=None)
