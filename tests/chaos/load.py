"""Clients that keep the service busy, and check every outcome that they get."""

import random
import time
from collections import Counter
from itertools import cycle
from threading import Event, Lock, Thread
from uuid import uuid4

from dartcrane import Client
from dartcrane.errors import StorageUnavailableError
from dartcrane.store import keys
from tests import rules
from tests.stack import eventually, parsed

JOBS_A_BATCH = 30_000
CHUNK_BYTES = 32_768
PATIENCE = 120
RECOVERY_SECONDS = 30  # a recovery that has not come by then fails the run


def verdict(outcomes, answers):
    """How many of a file's jobs were lost, doubled or wrong. One out of order is wrong."""
    rows = [outcome["row"] for outcome in outcomes]
    wrong = sum(
        not before <= row <= len(answers)
        or (outcome.get("id"), outcome.get("result")) != (f"j{row - 1}", answers[row - 1])
        for before, row, outcome in zip([1, *rows], rows, outcomes, strict=False)
    )
    lost = len(set(range(1, len(answers) + 1)).difference(rows))
    return Counter(jobs=len(answers), lost=lost, doubled=len(rows) - len(set(rows)), wrong=wrong)


def await_work_in_flight(stack):
    """Wait until every chunk that has been handed out by now has readable outcomes. Returns the seconds."""
    began = time.monotonic()
    records = [keys.of_batch(name.decode()).record for name in stack.redis.hkeys(keys.UNFINISHED)]
    handed_out = {record: int(stack.redis.hget(record, "sent") or 0) for record in records}

    def is_readable(record):
        ready = stack.redis.hget(record, "ready")
        return ready is None or int(ready) >= handed_out[record]

    eventually(lambda: all(map(is_readable, records)), RECOVERY_SECONDS)
    return time.monotonic() - began


class Load:
    """Three stored batches, a streamed one and a single job at a time, until the block ends.

    Each of `in_place` is one more: a source, its answers, and the root for its outcomes or None.
    """

    def __init__(self, url, folder, seed=0, in_place=()):
        self.tally = Counter()
        self.failures = []
        self._client = Client(url)
        self._counting = Lock()
        self._over = Event()
        steps = [(self._single, cycle(rules.mixed_jobs(1000, seed, bad_share=0.05)))]
        for number, step in enumerate([self._stored, self._stored, self._stored, self._streamed]):
            path = folder / f"load-{number}.jsonl"
            steps.append((step, path, rules.write_jobs(path, JOBS_A_BATCH, seed + number, bad_share=0.01)))
        steps += [(self._in_place, *each) for each in in_place]
        self._threads = [Thread(target=self._repeat, args=step, daemon=True) for step in steps]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failure, *_):
        self._over.set()
        for thread in self._threads:
            thread.join(0 if failure else None)
        self._client.close()

    @property
    def harm(self):
        return {name: self.tally[name] for name in ("lost", "doubled", "wrong")}

    def summary(self):
        checked = "jobs checked: {jobs:,}, in {batches:,} batches and {singles:,} single jobs"
        harm = "lost: {lost}, doubled: {doubled}, wrong: {wrong}"
        return "\n".join([checked.format_map(self.tally), harm.format_map(self.tally), *self.failures])

    def _repeat(self, step, *arguments):
        while not self._over.is_set():
            try:
                found = step(*arguments)
            except Exception as failure:
                self.failures.append(repr(failure))
                size = 1 if step == self._single else JOBS_A_BATCH
                found = Counter(jobs=size, lost=size)
                self._over.wait(1)
            with self._counting:
                self.tally.update(found)

    def _single(self, jobs):
        job = next(jobs)
        outcome = self._client.score(job, timeout=PATIENCE)
        return Counter(
            jobs=1, singles=1, wrong=(outcome.id, outcome.result) != (job["id"], rules.answer(job))
        )

    def _stored(self, path, answers):
        return self._checked(self._client.submit(path), answers)

    def _in_place(self, source, answers, root):
        to = None if root is None else f"{root}/out-{uuid4().hex}"
        try:
            batch = self._client.submit(source, to=to, output_format=random.choice(["jsonl", "parquet"]))
        except StorageUnavailableError:  # it was never accepted, and its producer was told
            self._over.wait(0.5)
            return Counter()
        return self._checked(batch, answers)

    def _streamed(self, path, answers):
        with self._client.stream(path) as batch:
            return self._checked(batch, answers)

    def _checked(self, batch, answers):
        found = verdict(parsed(b"".join(batch.json_lines(timeout=PATIENCE))), answers)
        status = batch.wait(PATIENCE)
        surplus = status.scored + status.rejected - len(answers)  # the counters must agree as well
        found.update(batches=1, doubled=max(surplus, 0), lost=max(-surplus, 0))
        return found
