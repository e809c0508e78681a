"""A Dramatiq actor, with Redis as its broker and result backend."""

import dramatiq
from dramatiq.brokers.redis import RedisBroker
from dramatiq.results import Results
from dramatiq.results.backends import RedisBackend

from benchmarks.programs import queued

broker = RedisBroker(url=queued.REDIS_URL)
broker.add_middleware(Results(backend=RedisBackend(url=queued.REDIS_URL)))
dramatiq.set_broker(broker)
actor = dramatiq.actor(queued.score, store_results=True)

if __name__ == "__main__":
    queued.produce(actor.send, lambda message: message.get_result(block=True, timeout=120_000))
