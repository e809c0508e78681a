"""A stock Celery app, with Redis as its broker and result backend."""

from celery import Celery

from benchmarks.programs import queued

app = Celery(broker=queued.REDIS_URL, backend=queued.REDIS_URL)
task = app.task(name="score")(queued.score)

if __name__ == "__main__":
    queued.produce(task.delay, lambda handle: handle.get())
