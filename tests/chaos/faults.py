"""The faults. Each is a generator: it strikes, yields while the service must recover, then tidies up.

Redis is back by the yield, since nothing can recover without it. A worker is not.
"""

import os
import signal
import time
from contextlib import suppress

from dartcrane.store.keys import CHUNK_QUEUE
from tests.chaos.junk import junk
from tests.stack import eventually


def worker_killed(stack, worker, rng):
    worker.kill()
    worker.is_leaving = True
    yield


def worker_stopped(stack, worker, rng):
    worker.popen.terminate()
    worker.is_leaving = True
    yield


def pool_process_killed(stack, worker, rng):
    for child in worker.children()[:1]:
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
    yield


def worker_frozen(stack, worker, rng):
    worker.signal_group(signal.SIGSTOP)
    yield
    worker.signal_group(signal.SIGCONT)


def worker_cut_off(stack, worker, rng):
    worker.network.signal_group(signal.SIGSTOP)
    yield
    worker.network.signal_group(signal.SIGCONT)


def redis_killed(stack, worker, rng):
    stack.server.kill()
    time.sleep(rng.uniform(0, 1))
    stack.start_redis()
    yield


def redis_frozen(stack, worker, rng):
    stack.server.signal_group(signal.SIGSTOP)
    time.sleep(rng.choice([0.5, 1, 2, 6]))  # the longest outlasts every socket timeout
    stack.server.signal_group(signal.SIGCONT)
    yield


def messages_deleted(stack, worker, rng):
    eventually(lambda: stack.redis.delete(CHUNK_QUEUE), 120)
    yield


def junk_queued(stack, worker, rng):
    for entry in rng.sample(junk(), 5):
        stack.redis.rpush(rng.choice(["celery", CHUNK_QUEUE]), entry)
    yield


def connections_dropped(stack, worker, rng):
    stack.redis.client_kill_filter(_type="normal")
    yield


FAULTS = [
    worker_killed,
    worker_stopped,
    pool_process_killed,
    worker_frozen,
    worker_cut_off,
    redis_killed,
    redis_frozen,
    messages_deleted,
    junk_queued,
    connections_dropped,
]
