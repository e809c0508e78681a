"""`AsyncClient` gives what `Client` gives, holds no thread while it waits, and can be cancelled."""

import asyncio
import inspect
import itertools
import queue
import threading

import pytest

from dartcrane import AsyncBatch, AsyncClient, Batch, Client
from dartcrane.errors import BatchCancelledError, DartcraneError, UnknownBatchError, WaitTimeoutError
from tests.stack import eventually

pytestmark = pytest.mark.anyio

JOBS = [{"id": number, "dart_result": "1S2D*3T" if number % 5 else "11S"} for number in range(300)]


@pytest.fixture(autouse=True)
def small_chunks(no_settings_from_outside, monkeypatch):
    monkeypatch.setenv("DARTCRANE_CHUNK_BYTES", "4096")


@pytest.fixture
async def unattended(stack):
    """A client of a Redis with no worker."""
    async with AsyncClient(stack.start_redis().url) as client:
        yield client


async def listed(items):
    return [item async for item in items]


@pytest.mark.parametrize(("blocking", "awaited"), [(Client, AsyncClient), (Batch, AsyncBatch)])
async def test_every_method_of_the_blocking_client_is_there(blocking, awaited):
    methods = {name for name, _ in inspect.getmembers(blocking) if not name.startswith("_")}
    assert methods - set(dir(awaited)) <= {"share_done", "record", "last_record"}  # the command line's


@pytest.mark.parametrize("selection", [{}, {"offset": 70, "limit": 120}, {"problems": True, "offset": 3}])
async def test_it_gives_what_the_blocking_client_gives(async_client, client, selection):
    batch = await async_client.submit(JOBS, name="both")
    same = client.batch(batch.id)
    assert await listed(batch.results(**selection)) == list(same.results(**selection))
    assert (await batch.wait()).name == "both"
    for format_name in ("jsonl", "json", "csv", "parquet"):
        pieces = await listed(batch.encoded(format_name, **selection))
        assert b"".join(pieces) == b"".join(same.encoded(format_name, **selection))
    assert await batch.to_arrow() == same.to_arrow()
    await batch.delete()
    with pytest.raises(UnknownBatchError):
        await (await async_client.batch(batch.id)).status()


async def test_outcomes_come_while_their_batch_is_still_open(async_client):
    jobs = queue.Queue()
    submitting = asyncio.create_task(async_client.submit(iter(jobs.get, None), name="open"))
    for _ in range(8):
        jobs.put(JOBS[1] | {"padding": "x" * 150_000})
    found = []
    while not found:
        await asyncio.sleep(0.01)
        found = [batch.id for batch in (await async_client.status()).batches if batch.name == "open"]
    outcomes = (await async_client.batch(found[0])).results()
    assert (await anext(outcomes)).row == 1
    assert not submitting.done()
    jobs.put(None)
    assert [outcome.row async for outcome in outcomes] == list(range(2, 9))
    await submitting


async def test_a_stream_is_read_once_and_then_gone(async_client):
    async with async_client.stream(JOBS) as batch:
        assert [outcome.id async for outcome in batch.results()] == list(range(300))
        assert (await batch.wait()).rejected == 60
    with pytest.raises(UnknownBatchError):
        await batch.status()


async def test_waiting_holds_no_thread_and_ends_as_the_batch_does(unattended):
    batch, before = await unattended.submit(JOBS), threading.active_count()
    waits = [asyncio.create_task(batch.wait()) for _ in range(50)]
    reads = [asyncio.create_task(listed(batch.results())) for _ in range(50)]
    reads += [asyncio.create_task(batch.to_arrow()) for _ in range(50)]
    for timed in (batch.wait(0.2), listed(batch.results(timeout=0.05))):
        with pytest.raises(WaitTimeoutError):
            await timed
    assert threading.active_count() < before + 10
    await batch.cancel()
    assert {status.state for status in await asyncio.gather(*waits)} == {"cancelled"}
    assert set(map(type, await asyncio.gather(*reads, return_exceptions=True))) == {BatchCancelledError}


async def test_a_cancelled_submit_stops_and_leaves_no_batch(unattended, stack):
    submitting = asyncio.create_task(unattended.submit(itertools.cycle(JOBS)))
    while not (await unattended.status()).backlog_jobs:
        await asyncio.sleep(0.01)
    submitting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await submitting
    with Client(stack.url) as client:
        eventually(lambda: not client.status().batches)


async def test_closing_ends_the_waits(unattended):
    waiting = asyncio.create_task((await unattended.submit(JOBS)).wait())
    await unattended.status()
    await unattended.close()
    with pytest.raises(DartcraneError):
        await waiting


@pytest.mark.servers
async def test_a_private_client_needs_nothing_else():
    async with AsyncClient.private() as client:
        assert (await client.score(JOBS[1])).result == 37
