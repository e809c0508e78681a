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


async def test_killing_a_worker_or_redis_loses_no_callers_job_and_mixes_none_up(stack, rig):
    stack.start_redis()  # which forgets everything when it is killed
    worker = rig.start_worker()
    numbers, finished = itertools.count(), []
    stop = asyncio.Event()

    async def call_again_and_again():
        while not stop.is_set():
            number = next(numbers)
            await check(client, number)
            finished.append(number)

    async def a_job_in_a_workers_hands():
        number = next(numbers)
        rig.set(f"j{number}.hold")
        held = callers.create_task(check(client, number))
        await asyncio.to_thread(rig.holder, f"j{number}")
        finished.append(number)
        return held, f"j{number}"

    async with AsyncClient(stack.url) as client, asyncio.TaskGroup() as callers:
        for _ in range(200):
            callers.create_task(call_again_and_again())
        held, _ = await a_job_in_a_workers_hands()
        worker.kill()
        await asyncio.to_thread(rig.start_worker)
        await held

        held, job_id = await a_job_in_a_workers_hands()
        stack.server.kill()
        await asyncio.to_thread(stack.start_redis)
        rig.release(job_id)
        await held
        stop.set()
    assert sorted(finished) == list(range(next(numbers)))


async def test_a_job_that_kills_its_process_harms_none_that_share_its_chunk(stack, rig):
    stack.start_redis()
    rig.set("poison.crash")
    rig.start_worker()
    async with AsyncClient(stack.url) as client:
        calls = [check(client, number) for number in range(40)]
        calls.insert(20, client.score({"id": "poison", "dart_result": "1S1S1S"}, timeout=PATIENCE))
        outcome = (await asyncio.gather(*calls))[20]
    assert (outcome.row, outcome.id, outcome.error.code) == (1, "poison", "crashed")
