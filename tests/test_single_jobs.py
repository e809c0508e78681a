"""Single jobs that arrive together share a trip, and nothing else."""

import asyncio
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dartcrane import AsyncClient, Client
from dartcrane.client import gatherer
from dartcrane.errors import BusyError, DartcraneError, WaitTimeoutError
from tests.stack import eventually


def job(number):
    return {"id": number, "dart_result": f"{number % 11}S0S0S"}


def is_own(outcome, number):
    return (outcome.row, outcome.id, outcome.result) == (1, number, number % 11)


def senders():
    return {thread for thread in threading.enumerate() if thread.name == "dartcrane-gatherer"}


class Trips:
    """Records each chunk that is sent, and holds back those with the word `held` in them."""

    def __init__(self):
        self.chunks = []
        self.threads = []
        self.released = threading.Event()
        self._send = gatherer.score_together

    def __call__(self, connection, chunk, deadline):
        self.chunks.append(chunk)
        self.threads.append(threading.current_thread())
        while b"held" in chunk.data and deadline.left and not self.released.wait(0.005):
            pass
        return self._send(connection, chunk, deadline)

    async def hold(self, client, count, **more):
        """Tasks that keep this many chunks in flight."""
        tasks = []
        for _ in range(count):
            sent = len(self.chunks)
            tasks.append(asyncio.create_task(client.score(job(1) | {"id": "held"} | more, timeout=None)))
            await asyncio.to_thread(eventually, lambda sent=sent: len(self.chunks) > sent)
        return tasks


@pytest.fixture
def trips(monkeypatch):
    trips = Trips()
    monkeypatch.setattr(gatherer, "score_together", trips)
    yield trips
    trips.released.set()


@pytest.mark.anyio
async def test_tasks_share_chunks_and_each_gets_its_own_outcome(async_client, trips):
    outcomes = await asyncio.gather(*(async_client.score(job(number)) for number in range(2000)))
    assert all(map(is_own, outcomes, range(2000)))
    assert len(trips.chunks) < 200


def test_threads_share_chunks_and_each_gets_its_own_outcome(client, trips):
    with ThreadPoolExecutor(50) as threads:
        outcomes = list(threads.map(client.score, map(job, range(200))))
    assert all(map(is_own, outcomes, range(200)))
    assert len(trips.chunks) < 200


def test_a_lone_caller_sends_its_job_itself(client, trips):
    assert is_own(client.score(job(3)), 3)
    assert trips.threads == [threading.current_thread()]


@pytest.mark.anyio
async def test_odd_jobs_get_the_outcomes_that_they_would_get_alone(async_client, trips):
    odd = [
        b"",
        b" \r\n",
        b"{",
        b"}",
        b'{"id": "\xff"}',
        b"{}\n{}",
        b'{\n"dart_result":\r\n"1S1S1S"}',
        b"\x0c",
    ]
    odd += [b"\xef\xbb\xbf", b'{"id": "a\\nb"}', b"{}\r{}", {"id": "x" * (5 << 20)}, {"dart_result": "2T"}]
    alone = [await async_client.score(one) for one in odd]
    held = await trips.hold(async_client, gatherer.IN_FLIGHT)
    calls = []
    for number, one in enumerate(odd):
        calls += [async_client.score(one), async_client.score(job(number))]
    together = asyncio.gather(*calls, async_client.score({"dart_result": "2T"}, relaxed=True))
    await asyncio.sleep(0)
    trips.released.set()
    *outcomes, relaxed = await together
    assert outcomes[::2] == alone
    assert all(map(is_own, outcomes[1::2], range(len(odd))))
    assert relaxed.result == 8
    assert max(chunk.head.lines for chunk in trips.chunks) == 2 * len(odd) - 1
    await asyncio.gather(*held)


@pytest.mark.anyio
async def test_huge_jobs_and_a_slow_chunk_hold_up_no_other_caller(async_client, trips):
    held = await trips.hold(async_client, gatherer.IN_FLIGHT, padding="x" * gatherer.SHARING_BYTES)
    held += await trips.hold(async_client, 1)
    assert is_own(await async_client.score(job(5)), 5)
    trips.released.set()
    assert [outcome.result for outcome in await asyncio.gather(*held)] == [1] * len(held)


@pytest.mark.anyio
async def test_a_timeout_or_a_cancellation_is_the_callers_own(async_client, trips):
    held = await trips.hold(async_client, gatherer.IN_FLIGHT)
    hasty, cancelled, patient = (
        asyncio.create_task(async_client.score(job(number), timeout=timeout))
        for number, timeout in [(777, 0.01), (888, 60), (9, 60)]
    )
    with pytest.raises(WaitTimeoutError):
        await hasty
    cancelled.cancel()
    held[0].cancel()  # which frees its sender
    assert is_own(await patient, 9)
    assert not any(b"777" in chunk.data or b"888" in chunk.data for chunk in trips.chunks)
    trips.released.set()
    await asyncio.gather(*held[1:])


@pytest.mark.anyio
@pytest.mark.parametrize(("bound", "value"), [("MOST_CALLERS", 2), ("MOST_BYTES", 80)])
async def test_past_the_bound_a_caller_is_refused_at_once(async_client, trips, monkeypatch, bound, value):
    monkeypatch.setattr(gatherer, bound, value)
    held = await trips.hold(async_client, 2)
    with pytest.raises(BusyError):
        await async_client.score(job(1))
    trips.released.set()
    await asyncio.gather(*held)
    assert is_own(await async_client.score(job(1)), 1)


@pytest.mark.anyio
async def test_closing_fails_those_who_wait_and_ends_the_threads(service, trips):
    before = senders()
    async with AsyncClient(service.url) as client:
        held = await trips.hold(client, gatherer.IN_FLIGHT)
    for task in held:
        with pytest.raises(DartcraneError, match="closed"):
            await task
    eventually(lambda: senders() <= before)


@pytest.mark.servers
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_client_works_on_both_sides_of_a_fork(service, trips):
    def score_many():
        with ThreadPoolExecutor(8) as threads:
            assert all(map(is_own, threads.map(client.score, map(job, range(40))), range(40)))

    with Client(service.url) as client, ThreadPoolExecutor() as threads:
        held = threads.submit(client.score, job(1) | {"id": "held"})
        score_many()
        child = multiprocessing.get_context("fork").Process(target=score_many, daemon=True)
        child.start()
        child.join(30)
        trips.released.set()
        assert (child.exitcode, held.result().result) == (0, 1)
