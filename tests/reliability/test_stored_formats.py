"""What each release stored opens whole, and releases can share one Redis during an upgrade.

The files in `stored/` hold what a release really wrote. See `stored/record.py`.
"""

import json
import re
from io import BytesIO
from pathlib import Path

import pytest

from dartcrane.chunk import FORMAT_VERSION
from dartcrane.errors import NewerFormatError
from dartcrane.storage import places
from dartcrane.store import keys
from tests.reliability.conftest import JOB, PATIENCE, RESULT
from tests.reliability.stored.record import IN_PLACE, TEXTS
from tests.stack import eventually, parsed


def recorded(name):
    return json.loads((Path(__file__).with_name("stored") / f"{name}.json").read_text())


FORMAT_1 = recorded("format-1")


def restore(stack, stored, change=str):
    """Rebuild the recorded keys, with their times moved up to now."""
    age = stack.redis.time()[0] * 1000 - stored["recorded_at"]
    with stack.redis.pipeline() as together:
        for name, key, *values in stored["commands"]:
            moved = [re.sub(r"\b\d{13}\b", lambda time: str(int(time[0]) + age), value) for value in values]
            together.execute_command(name, key, *(change(value).encode("latin-1") for value in moved))
            together.expire(key, 3600)
        together.execute()


def without_wording(outcomes):
    return [outcome | {"error": outcome.get("error", {}).get("code")} for outcome in outcomes]


def test_a_finished_batch_of_format_1_is_read_and_keeps_its_key(running):
    restore(running, FORMAT_1)
    batch = running.client.batch(FORMAT_1["finished"])
    status = batch.status()
    assert (status.state, status.total, status.scored, status.errors) == ("done", 3, 2, {"out_of_range": 1})
    assert (status.checked, status.mismatched) == (1, 0)
    outcomes = [(each.row, each.id, each.result, each.match) for each in batch.results()]
    assert outcomes == [(1, "a1", 37, True), (2, 7, 4, None), (4, "a3", None, None)]
    assert running.client.submit(BytesIO(FORMAT_1["keyed_input"].encode()), key="nightly").id == batch.id


def test_workers_take_over_a_queued_batch_of_format_1_and_its_messages(running):
    restore(running, FORMAT_1)
    record = keys.of_batch(FORMAT_1["queued"]).record
    eventually(lambda: running.redis.hget(record, "state") == b"done", PATIENCE)
    batch = running.client.batch(FORMAT_1["queued"])
    outcomes = [(each.row, each.id, each.result, each.match) for each in batch.results()]
    assert outcomes == [(2, "b1", 37, True), (3, "b2", 9, False), (4, "b3", 3, None)]
    assert not running.redis.exists(keys.FORMAT_1_QUEUE, keys.FORMAT_1_ACTIVE, keys.BACKLOG)


@pytest.mark.parametrize("name", ["format-1-tables", "format-2"])
def test_finished_and_queued_batches_give_the_outcomes_that_their_release_gave(stack, client, tmp_path, name):
    stored, path = recorded(name), tmp_path / "jobs.jsonl"
    path.write_text(IN_PLACE)
    version = places.describe(str(path), path.name).version

    def with_this_file(value):
        return re.sub(r"\d{19}-\d{19}", version, value.replace(stored["root"], str(tmp_path)))

    restore(stack, stored, with_this_file)
    stack.start_worker(storage=tmp_path)
    for batch in stored["batches"].values():
        finished, queued = (
            parsed(b"".join(client.batch(batch[state]).json_lines(timeout=PATIENCE)))
            for state in ("finished", "queued")
        )
        assert finished == batch["outcomes"]
        assert without_wording(queued) == without_wording(batch["outcomes"])


def test_a_table_that_format_1_stored_under_a_key_is_known_again(running, tmp_path):
    stored, path = recorded("format-1-tables"), tmp_path / "typed.csv"
    restore(running, stored)
    path.write_text(TEXTS[path.name])
    assert running.client.submit(path, key=path.name).id == stored["batches"][path.name]["finished"]


def test_a_newer_format_is_left_alone_for_a_newer_worker(stack, client, jobs):
    batch = client.submit(jobs.path, key="nightly")
    names = keys.of_batch(batch.id)
    stack.redis.hset(names.record, "version", FORMAT_VERSION + 1)

    def stored():
        return list(map(stack.redis.hgetall, [names.record, names.inputs, names.outcomes, names.leases]))

    before = stored()
    stack.start_worker()
    eventually(lambda: not stack.redis.exists(keys.BULK_TURNS))
    assert client.score(JOB).result == RESULT
    for touch in (batch.status, batch.cancel, batch.delete, lambda: next(batch.results())):
        with pytest.raises(NewerFormatError, match="upgrade"):
            touch()
    with pytest.raises(NewerFormatError):
        client.submit(jobs.path, key="nightly")
    assert stored() == before
    stack.redis.hset(names.record, "version", FORMAT_VERSION)  # as if this worker were the newer one
    jobs.check(batch)
