"""A stock Celery app with nothing set, which shares our Redis database.

    with Neighbour(stack) as neighbour:
        neighbour.send_tasks()  # as often as you like
        assert neighbour.harm() == {"lost": 0, "repeated": 0}

By itself it can lose or repeat a task when Redis is killed or fails over, so send between such faults.
"""

import os
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from celery import Celery

from tests.stack import eventually

ROOT = Path(__file__).parent.parent
SLOW_SECONDS = 7  # longer than dartcrane's visibility timeout, and the search that follows it

app = Celery("neighbour", set_as_current=False)


@app.task(name="neighbour.note")
def note(path, name):
    with Path(path).open("a") as runs:
        runs.write(f"{name}\n")


@app.task(name="neighbour.note_slowly", acks_late=True)
def note_slowly(path, name):
    note(path, name)
    time.sleep(SLOW_SECONDS)


@app.task(name="neighbour.echo")
def echo(value):
    return {"echo": value}


class Producer(Celery):
    """A stock producer, which has none of our code."""

    def __init__(self, url):
        super().__init__(broker=url, backend=url, set_as_current=False)

    def close(self):
        stop_listening(self)
        super().close()


def stop_listening(producer):
    """A handle that is collected after its Redis has gone would try to unsubscribe for twenty seconds."""
    producer.backend.result_consumer.subscribed_to.clear()
    producer.backend.result_consumer.stop()


class Neighbour:
    """Its worker, which ends with the stack, and a `producer`."""

    def __init__(self, stack, url=None):
        url = url or stack.url
        self.producer = Producer(url)
        self._runs = stack.folder / "neighbour-runs.txt"
        self._runs.touch()
        self._sent = {}
        command = [
            sys.executable,
            "-m",
            "celery",
            "-A",
            "tests.neighbour",
            "-b",
            url,
            "--result-backend",
            url,
        ]
        options = ["--pool", "threads", "--concurrency", 16, "--without-mingle", "--loglevel", "INFO"]
        self.worker = stack.start(*command, "worker", *options, env=os.environ, cwd=ROOT)
        self.worker.await_log(" ready.")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.producer.close()

    def send_tasks(self):
        """Ten default tasks, a delayed one, and a slow one that is acknowledged late."""
        for _ in range(10):
            self._send("neighbour.note")
        self._send("neighbour.note", countdown=SLOW_SECONDS)
        self._send("neighbour.note_slowly")

    def harm(self, patience=30):
        """Wait for the tasks sent so far, and count those that never ran and the runs too many."""
        with suppress(AssertionError):
            eventually(lambda: all(handle.ready() for handle in self._sent.values()), patience)
        runs = Counter(self._runs.read_text().split())
        return {"lost": len(self._sent.keys() - runs.keys()), "repeated": runs.total() - len(runs)}

    def _send(self, task, **options):
        name = f"task-{len(self._sent)}"
        self._sent[name] = self.producer.send_task(task, [str(self._runs), name], **options)
