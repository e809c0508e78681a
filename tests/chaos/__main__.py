import argparse
import gzip
import os
import random
import shutil
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from dartcrane import Client
from dartcrane.errors import RedisUnavailableError
from dartcrane.store.keys import BULK_QUEUE
from tests import rules
from tests.bucket import Bucket
from tests.chaos.faults import FAULTS, ONLY_WITH_WORKER_FAULTS, WORKER_FAULTS
from tests.chaos.load import CHUNK_BYTES, JOBS_A_BATCH, PATIENCE, Load, await_work_in_flight
from tests.failover import Failover
from tests.stack import DURABLE, Stack, eventually, free_port

WORKERS = 3
TOGETHER = "several at once"


def rounds(count, rng):
    """Groups of faults. All kinds come up before any comes again, and one worker is always spared."""
    deck = []
    while len(deck) < count:
        deck += rng.sample(FAULTS, len(FAULTS))
    del deck[count:]
    while deck:
        group, size = [deck.pop(0)], rng.choice([1, 1, 1, 2, 4])
        while deck and len(group) < size and go_together([*group, deck[0]]):
            group.append(deck.pop(0))
        yield group


def go_together(faults):
    others = [fault for fault in faults if fault not in WORKER_FAULTS]
    return len(others) < 2 or set(others).isdisjoint(ONLY_WITH_WORKER_FAULTS)


def names_of(faults):
    return [fault.__name__.replace("_", " ") for fault in faults]


def strike(stack, workers, faults, rng):
    """Inject the faults, and return the seconds that the service took to recover."""
    victims = rng.sample(workers, WORKERS - 1)
    struck = [fault(stack, victims[place % len(victims)], rng) for place, fault in enumerate(faults)]
    print(f"{' + '.join(names_of(faults))} ...", end=" ", file=sys.stderr, flush=True)
    eventually(lambda: stack.redis.llen(BULK_QUEUE), PATIENCE)  # so every worker has its hands full
    for fault in struck:
        next(fault)
    seconds = await_work_in_flight(stack)
    for fault in struck:
        next(fault, None)
    for worker in victims:
        if getattr(worker, "is_leaving", False):
            worker.popen.wait(PATIENCE)
            workers[workers.index(worker)] = start_worker(stack, network=worker.network, wait=False)
    return seconds


def start_worker(stack, **options):
    return stack.start_distant_worker(storage=os.environ["DARTCRANE_STORAGE"], **options)


def start_storage(stack, seed):
    """A folder and a bucket as roots. Returns the load's batches in place."""
    stack.bucket = Bucket(stack)
    stack.storage_link = stack.start_relay(free_port(), stack.bucket.port)
    root = stack.folder / "root"
    root.mkdir()
    os.environ.update(
        stack.bucket.variables,
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{stack.storage_link.port}",
        DARTCRANE_STORAGE=f"{root},{stack.bucket.url}",
    )
    path = root / "jobs.jsonl"
    answers = rules.write_jobs(path, JOBS_A_BATCH, seed, bad_share=0.01)
    return [
        (path, answers, root),
        (stack.bucket.put("jobs.jsonl", path.read_bytes()), answers, stack.bucket.url),
        (stack.bucket.put("jobs.jsonl.gz", gzip.compress(path.read_bytes())), answers, None),
    ]


def await_all_consuming(client, workers):
    def consuming():
        assert [worker.log for worker in workers if worker.popen.poll() is not None] == [], "a worker exited"
        try:
            alive = {worker.name.rpartition(":")[2] for worker in client.status().workers}
        except RedisUnavailableError:  # a connection from before the fault
            return False
        return alive >= {str(worker.popen.pid) for worker in workers}

    eventually(consuming, PATIENCE)


def run(folder, count, seed):
    rng, injected, times = random.Random(seed), Counter(), defaultdict(list)
    os.environ.update(DARTCRANE_CHUNK_BYTES=str(CHUNK_BYTES), DARTCRANE_RETENTION_SECONDS=str(PATIENCE))
    with Stack(folder) as stack:
        stack.failover = Failover(stack.start_redis(*DURABLE))
        stack.url = stack.failover.url
        in_place = start_storage(stack, seed)
        workers = [start_worker(stack) for _ in range(WORKERS)]
        with Client(stack.url) as client, Load(stack.url, folder, seed, in_place) as load:
            for faults in rounds(count, rng):
                await_all_consuming(client, workers)
                time.sleep(rng.uniform(0.1, 0.4))
                names = names_of(faults)
                seconds = strike(stack, workers, faults, rng)
                injected.update(names)
                times[TOGETHER if names[1:] else names[0]].append(seconds)
                print(f"{seconds:.1f} s ({injected.total()} of {count})", file=sys.stderr)
            await_all_consuming(client, workers)
        assert stack.keys_without_expiry() == []
    return load, injected, times


def report(load, injected, times):
    print(f"\n{'fault':22}{'injected':>9}{'timed':>7}{'median s':>10}{'worst s':>9}")
    for name in [*sorted(injected), TOGETHER]:
        seconds = times[name]
        figures = f"{statistics.median(seconds):10.1f}{max(seconds):9.1f}" if seconds else ""
        print(f"{name:22}{injected[name] or '':9}{len(seconds):7}{figures}")
    print(f"\nfaults injected: {injected.total()}")
    print(load.summary())


def main():
    parser = argparse.ArgumentParser(
        "python -m tests.chaos", description="Inject faults into a busy service."
    )
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="dartcrane-chaos-"))
    print(f"seed {options.seed}; if the run fails, its logs stay in {folder}", file=sys.stderr)
    load, injected, times = run(folder, options.faults, options.seed)
    report(load, injected, times)
    if any(load.harm.values()):
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
