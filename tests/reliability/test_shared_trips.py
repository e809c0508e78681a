"""Callers who share chunks each get their own outcome, whatever dies."""

import asyncio
import itertools

import pytest

from dartcrane import AsyncClient
from tests.reliability.conftest import PATIENCE

pytestmark = pytest.mark.anyio


async def check(client, number):
    outcome = await client.score({"id": f"j{number}", "dart_result": f"{number % 11}S0S0S"}, timeout=PATIENCE)
    assert (outcome.row, outcome.id, outcome.result) == (1, f"j{number}", number % 11)


async def test_killing_a_worker_or_redis_loses_no_callers_job_and_mixes_none_up(stack):
    worker = stack.start_redis().start_worker()  # this Redis forgets everything when it is killed
    numbers, finished = itertools.count(), []
    stop = asyncio.Event()

    async def call_again_and_again():
        while not stop.is_set():
            number = next(numbers)
            await check(client, number)
            finished.append(number)

    async def some_progress():
        goal = len(finished) + 1000
        while len(finished) < goal:
            await asyncio.sleep(0.01)

    async with AsyncClient(stack.url) as client, asyncio.TaskGroup() as callers:
        for _ in range(200):
            callers.create_task(call_again_and_again())
        await some_progress()
        worker.kill()
        await asyncio.to_thread(stack.start_worker)
        await some_progress()
        stack.server.kill()
        await asyncio.to_thread(stack.start_redis)
        await some_progress()
        stop.set()
    assert sorted(finished) == list(range(next(numbers)))
