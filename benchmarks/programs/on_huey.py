"""A Huey task on Redis."""

from huey import RedisHuey

from benchmarks.programs import queued

huey = RedisHuey(url=queued.REDIS_URL, notify_result=True)  # waits on Redis instead of polling it
task = huey.task()(queued.score)

if __name__ == "__main__":
    queued.produce(task, lambda handle: handle.get(blocking=True))
