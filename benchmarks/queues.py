"""The rival queues' workers, each on a Redis of its own."""

import sys
from contextlib import contextmanager

from benchmarks.processes import HERE, PROCESSES, running_service
from benchmarks.workloads import Workload
from tests.stack import environment

# Each gets processes, as its documentation advises for work that needs the CPU, and logs no task.
_WORKERS = {
    "Celery": f"celery -A benchmarks.programs.on_celery worker -c {PROCESSES}",
    "Dramatiq": f"dramatiq benchmarks.programs.on_dramatiq --processes {PROCESSES} --threads 1",
    "Huey": f"huey.bin.huey_consumer benchmarks.programs.on_huey.huey -k process -w {PROCESSES} -q",
}
# By default Dramatiq sleeps between every two short tasks, and for up to a second when idle.
_DRAMATIQ_TUNING = {"dramatiq_queue_prefetch": "64", "dramatiq_worker_timeout": "20"}


@contextmanager
def running_queue(queue):
    with running_service(processes=0) as service:
        env = environment(redis_url=service.url) | _DRAMATIQ_TUNING
        service.start(sys.executable, "-m", *_WORKERS[queue].split(), env=env, cwd=HERE.parent)
        score_through(service, queue, "jobs", Workload("mixed", 300, seed=0))
        yield service


def score_through(service, queue, packing, workload):
    """The seconds that the jobs took, without the producer's start-up."""
    return service.run_program(f"on_{queue.lower()}", workload, packing).own_seconds
