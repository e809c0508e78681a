"""The worker's Celery app: `celery -A dartcrane.app worker`."""

import gc
import json
import os
from threading import Timer

from celery import signals
from kombu.serialization import registry

from dartcrane import logs
from dartcrane.broker import CHUNK_TASK, JOB_TASK, App
from dartcrane.scoring import warm_up
from dartcrane.settings import load_settings
from dartcrane.store.server import Server
from dartcrane.worker import tasks

SECONDS_TO_STOP = 4.5

settings = load_settings()
app = App(settings, Server(settings.url))
app.task(name=JOB_TASK, bind=True, shared=False)(tasks.score)
app.task(name=CHUNK_TASK, bind=True, shared=False, ignore_result=True)(tasks.score_stored_chunk)


def _set_up_logging(**_: object) -> None:
    logs.set_up(settings.log_format)


def _prepare_to_fork(**_: object) -> None:
    # kombu's decoder takes `__type__` in a job for its own, and drops the message.
    registry.register("plain-json", None, json.loads, content_type="application/json")
    warm_up()
    gc.freeze()  # collections then pass over Numba and Celery, whose pages stay shared


def _limit_the_stop(**_: object) -> None:
    # Celery would wait for a frozen Redis or pool process. What is left unfinished is done again.
    deadline = Timer(SECONDS_TO_STOP, os._exit, [0])
    deadline.daemon = True
    deadline.start()


signals.worker_shutting_down.connect(_limit_the_stop)
signals.setup_logging.connect(_set_up_logging)
signals.worker_init.connect(_prepare_to_fork)


def run_worker(*, concurrency: int | None, queues: str | None, events: bool) -> int:
    """Run a worker until it is stopped, and return its exit code."""
    logs.set_up(settings.log_format)  # Celery may warn before it sets up logging
    worker = app.Worker(concurrency=concurrency, queues=queues, task_events=events, quiet=True)
    worker.start()
    return int(worker.exitcode or 0)
