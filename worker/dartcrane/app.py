"""The worker's Celery app: `celery -A dartcrane.app worker`."""

import gc
import json
import os
from functools import cache
from threading import Timer

from celery import signals
from kombu.serialization import registry

from dartcrane import logs
from dartcrane.broker import App
from dartcrane.broker.request import Request
from dartcrane.scoring import warm_up
from dartcrane.settings import load_settings
from dartcrane.storage.roots import Roots
from dartcrane.store import keys
from dartcrane.store.server import Server
from dartcrane.worker import plain, tasks
from dartcrane.worker.controller import worker_name

SECONDS_TO_STOP = 4.5

settings = load_settings()
Roots.from_setting(settings.storage)  # a bad setting stops the worker now, and not each batch later
app = App(settings, Server(settings.url))


def run_worker(*, concurrency: int | None, queues: str | None, events: bool) -> int:
    """Run a worker until it is stopped, and return its exit code."""
    logs.set_up(settings.log_format)  # Celery may warn before it sets up logging
    worker = app.Worker(concurrency=concurrency, queues=queues, task_events=events, quiet=True)
    worker.start()
    return int(worker.exitcode or 0)


def _score_bulk() -> None:
    tasks.score_bulk(app.server, worker_name(os.getppid()))


def _score_small() -> None:
    tasks.score_small(app.server, worker_name(os.getppid()))


def _set_up_logging(**_: object) -> None:
    logs.set_up(settings.log_format)


def _on_process_start(**_: object) -> None:
    _prepare()


@cache  # a forked pool process inherits all this; a spawned one has to do it again
def _prepare() -> None:
    # kombu's decoder takes `__type__` in a job for its own, and drops the message.
    registry.register("plain-json", None, json.loads, content_type="application/json")
    warm_up()
    gc.freeze()  # collections then pass over Numba and Celery, whose pages stay shared


def _limit_the_stop(**_: object) -> None:
    # Celery would wait for a frozen Redis or a long task. What is left unfinished is done again.
    deadline = Timer(SECONDS_TO_STOP, os._exit, [0])
    deadline.daemon = True
    deadline.start()


app.task(plain.score, name="dartcrane.score", bind=True, shared=False, Request=Request)
app.task(plain.score_many, name="dartcrane.score_many", bind=True, shared=False, Request=Request)
app.task(_score_bulk, name=keys.BULK_TASK, ignore_result=True, shared=False, Request=Request)
app.task(_score_small, name=keys.SMALL_TASK, ignore_result=True, shared=False, Request=Request)

signals.setup_logging.connect(_set_up_logging)
signals.worker_init.connect(_on_process_start)
signals.worker_process_init.connect(_on_process_start)
signals.worker_shutting_down.connect(_limit_the_stop)
