"""The faults. Each is a generator: it strikes, yields while the service must recover, then tidies up.

Redis and the storage are back by the yield, since nothing can recover without them. A worker is not.
"""

import os
import signal
import time
from contextlib import suppress

from dartcrane.store.keys import BULK_QUEUE, SMALL_QUEUE
from tests.chaos.junk import junk
from tests.neighbour import Neighbour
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
    for child in worker.children():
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
    eventually(lambda: stack.redis.delete(BULK_QUEUE, SMALL_QUEUE), 120)
    yield


def junk_queued(stack, worker, rng):
    for entry in rng.sample(junk(), 5):
        stack.redis.rpush(rng.choice(["dartcrane", BULK_QUEUE, SMALL_QUEUE]), entry)
    yield


def connections_dropped(stack, worker, rng):
    stack.redis.client_kill_filter(_type="normal")
    yield


def storage_frozen(stack, worker, rng):
    stack.bucket.freeze()
    time.sleep(rng.choice([0.5, 2, 4]))
    stack.bucket.thaw()
    yield


def storage_absent(stack, worker, rng):
    stack.storage_link.kill()
    time.sleep(rng.choice([0.5, 2]))
    stack.storage_link = stack.start_relay(stack.storage_link.port, stack.bucket.port)
    yield


def failover(stack, worker, rng):
    """There and, once the service has recovered, back again."""
    original = stack.redis
    stack.failover.switch()
    stack.redis = stack.failover.primary.redis
    yield
    stack.failover.switch()
    stack.redis = original


def neighbour(stack, worker, rng):
    """A stock Celery app works on the same database, and must come to no harm."""
    with Neighbour(stack) as app:
        app.send_tasks()
        yield
        assert app.harm() == {"lost": 0, "repeated": 0}
        app.worker.kill()
    (stack.folder / "neighbour-runs.txt").unlink()


# A stock Celery app loses work by itself when Redis fails, and a failover needs both servers up.
WORKER_FAULTS = [worker_killed, worker_stopped, pool_process_killed, worker_frozen, worker_cut_off]
ONLY_WITH_WORKER_FAULTS = [failover, neighbour]
FAULTS = [
    *WORKER_FAULTS,
    *ONLY_WITH_WORKER_FAULTS,
    storage_frozen,
    storage_absent,
    redis_killed,
    redis_frozen,
    messages_deleted,
    junk_queued,
    connections_dropped,
]
