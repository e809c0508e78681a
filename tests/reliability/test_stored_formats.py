"""Releases share one Redis during an upgrade.

`format-1.json` holds the commands that rebuild a Redis as format 1 left it, with bytes as Latin-1:
a finished batch with a key, and a queued one with its Celery messages. Never record it again.
"""

import json
import re
from io import BytesIO
from pathlib import Path

import pytest

from dartcrane.broker import CHUNK_TASK
from dartcrane.chunk import FORMAT_VERSION
from dartcrane.errors import NewerFormatError
from dartcrane.store import keys
from tests.reliability.conftest import JOB, PATIENCE, RESULT, plain_celery
from tests.stack import eventually

FORMAT_1 = json.loads(Path(__file__).with_name("format-1.json").read_text())


def restore(stack, leave_out=None):
    """Rebuild the recorded keys, with their times moved up to now."""
    age = stack.redis.time()[0] * 1000 - FORMAT_1["recorded_at"]
    with stack.redis.pipeline() as together:
        for name, key, *values in FORMAT_1["commands"]:
            if key != leave_out:
                moved = [
                    re.sub(r"\b\d{13}\b", lambda time: str(int(time[0]) + age), value) for value in values
                ]
                together.execute_command(name, key, *(value.encode("latin-1") for value in moved))
                together.expire(key, 3600)
        together.execute()


def test_a_finished_batch_of_format_1_is_read_and_keeps_its_key(running):
    restore(running)
    batch = running.client.batch(FORMAT_1["finished"])
    status = batch.status()
    assert (status.state, status.total, status.scored, status.errors) == ("done", 3, 2, {"out_of_range": 1})
    assert (status.checked, status.mismatched) == (1, 0)
    outcomes = [(each.row, each.id, each.result, each.match) for each in batch.results()]
    assert outcomes == [(1, "a1", 37, True), (2, 7, 4, None), (4, "a3", None, None)]
    assert running.client.submit(BytesIO(FORMAT_1["keyed_input"].encode()), key="nightly").id == batch.id


def test_a_queued_batch_of_format_1_is_scored_through_its_own_messages(running):
    restore(running, leave_out="dartcrane:active")  # without which nothing is published again
    eventually(
        lambda: running.redis.hget(f"dartcrane:batch:{FORMAT_1['queued']}", "state") == b"done", PATIENCE
    )
    outcomes = [
        (each.row, each.id, each.result, each.match)
        for each in running.client.batch(FORMAT_1["queued"]).results()
    ]
    assert outcomes == [(2, "b1", 37, True), (3, "b2", 9, False), (4, "b3", 3, None)]


def test_a_newer_format_is_left_alone_for_a_newer_worker(stack, client, jobs):
    batch, newer = client.submit(jobs.path, key="nightly"), FORMAT_VERSION + 1
    names, newer_queue = keys.of_batch(batch.id), f"dartcrane.chunks.v{newer}"
    stack.redis.hset(names.record, "version", newer)
    stack.redis.zadd(keys.ACTIVE, {batch.id: 0})
    with plain_celery(stack.url) as app:
        for queue in (newer_queue, keys.CHUNK_QUEUE):
            app.send_task(CHUNK_TASK, [newer, batch.id, 0], queue=queue)

    def stored():
        hashes = names.record, names.inputs, names.outcomes, names.leases
        return [*map(stack.redis.hgetall, hashes), stack.redis.lrange(newer_queue, 0, -1)]

    before = stored()
    stack.start_worker()
    assert client.score(JOB).result == RESULT  # it came after the batch's messages
    for touch in (batch.status, batch.cancel, batch.delete, lambda: next(batch.results())):
        with pytest.raises(NewerFormatError, match="upgrade"):
            touch()
    with pytest.raises(NewerFormatError):
        client.submit(jobs.path, key="nightly")
    assert stored() == before
    stack.redis.hset(names.record, "version", FORMAT_VERSION)  # as if this worker were the newer one
    jobs.check(batch)
