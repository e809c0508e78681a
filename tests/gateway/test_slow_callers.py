"""Callers who are slow, or stop, cost little and hold up nobody."""

import select
from contextlib import ExitStack
from http.client import IncompleteRead

import pytest

from dartcrane import Client
from tests.gateway.harness import JOB, OUTCOME, Gateway, answer, head_of_answer, problem
from tests.stack import eventually

GAMES = 100_000


@pytest.fixture(scope="module")
def hasty(running):
    with Gateway(running, hasty=True, chunk_bytes=4096) as gateway:
        yield gateway
        assert "Traceback" not in gateway.log


@pytest.fixture(scope="module")
def batch(gateway):
    """Its outcomes are more than the sockets can buffer."""
    return gateway.submit(b"1S1S1S\n" * GAMES, {"Content-Type": "text/plain"}, wait=60)


def trickle(connection):
    """Send a byte now and then, until the gateway answers or hangs up."""
    for _ in range(200):
        if select.select([connection], [], [], 0.1)[0]:
            return
        connection.sendall(b"x")
    pytest.fail("the gateway is still waiting")


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


def test_a_caller_that_makes_no_progress_is_dropped(hasty):
    with hasty.connect() as silent, hasty.connect() as slow:
        slow.sendall(b"GET /healthz HTTP/1.1\r\nHost: ")
        trickle(slow)
        assert is_closed(slow)
        assert is_closed(silent)


@pytest.mark.parametrize("path", ["/v1/score", "/v1/batches"])
def test_a_body_that_makes_no_progress_is_given_up(hasty, path):
    with hasty.begin("POST", path, {"Content-Type": "application/json", "Content-Length": 1000}) as upload:
        trickle(upload)
        assert "stopped arriving" in problem(answer(upload), 408)


def test_a_download_that_is_not_read_is_dropped(hasty, batch):
    with hasty.begin("GET", f"{batch}/results") as download:
        response = head_of_answer(download)
        with hasty.connect() as later:
            assert is_closed(later)  # which takes longer than a stall may
        with hasty.connect() as later:
            assert is_closed(later)
        with pytest.raises((IncompleteRead, ConnectionResetError)):
            response.read()


def test_stalled_uploads_and_downloads_hold_up_nothing_else(running, gateway, batch):
    whole = gateway.outcomes(batch).content
    with ExitStack() as connections, Client(running.url) as client:
        for _ in range(12):
            download = connections.enter_context(gateway.begin("GET", f"{batch}/results"))
            assert connections.enter_context(head_of_answer(download)).status == 200
        for _ in range(40):
            connections.enter_context(gateway.begin_upload(JOB, 5))
            connections.enter_context(gateway.begin_upload(JOB * 4000, 70_000))
        eventually(lambda: sum(batch.state == "receiving" for batch in client.status().batches) >= 16)
        assert [gateway.get(path).status_code for path in ("/healthz", batch)] == [200, 200]
        assert gateway.outcomes(batch, offset=GAMES - 9000).content == b"".join(
            whole.splitlines(True)[-9000:]
        )
        assert gateway.post("/v1/score", json={"dart_result": "1S1S1S"}).json()["result"] == 3
        assert gateway.outcomes(gateway.submit()).json() == OUTCOME


@pytest.mark.parametrize("media_type", ["application/x-ndjson", "application/json", "text/csv"])
def test_a_download_is_the_same_with_no_room_in_memory(gateway, hasty, media_type):
    batch = hasty.submit(b"1S1S1S\n11S\n" * 3000, {"Content-Type": "text/plain"})
    headers = {"Accept": media_type, "Accept-Encoding": "gzip"}
    for selection in [{"offset": 5, "limit": 4000}, {"problems": True, "follow": True}]:
        roomy = gateway.outcomes(batch, headers, **selection).content
        assert hasty.outcomes(batch, headers, **selection).content == roomy
        assert roomy.count(b"\n") >= 3000
