"""Producers that have only Celery, and workers that Celery's own command starts."""

import sys

from tests import rules
from tests.reliability.conftest import JOB, PATIENCE, RESULT, plain_celery
from tests.stack import environment, eventually, free_port


def test_send_task_gives_the_outcome_even_of_a_job_with_kombus_own_keys(running):
    lookalikes = [{"__type__": "unknown", "__value__": 1}, {"__type__": "datetime", "__value__": "never"}]
    jobs = [*rules.mixed_jobs(20, bad_share=0.2), *(JOB | {"note": note} for note in lookalikes)]
    with plain_celery(running.url) as app:
        outcomes = [app.send_task("dartcrane.score", args=[job]).get(PATIENCE) for job in jobs]
        assert "error" in app.send_task("dartcrane.score", args=[lookalikes[0]]).get(PATIENCE)
    assert [(outcome["id"], outcome.get("result")) for outcome in outcomes] == [
        (job["id"], rules.answer(job)) for job in jobs
    ]
    assert running.client.score(jobs[-1]).result == RESULT
    assert min(map(running.redis.ttl, running.redis.keys("celery-task-meta-*"))) > 0


def test_celerys_command_runs_a_full_worker_on_our_redis_whatever_celerys_variables_say(stack, client, jobs):
    stack.redis.execute_command("ACL SETUSER scorer on >s3cr3t ~* &* +@all")
    elsewhere = f"redis://127.0.0.1:{free_port()}/0"
    env = environment(redis_url=stack.url.replace("//", "//scorer:s3cr3t@"))
    env |= {"CELERY_BROKER_URL": elsewhere, "CELERY_RESULT_BACKEND": elsewhere}
    worker = stack.start(sys.executable, "-m", "celery", "-A", "dartcrane.app", "worker", "-c", 1, env=env)
    jobs.check(client.submit(jobs.path))
    with plain_celery(stack.url) as app:
        assert app.send_task("dartcrane.score", args=[JOB]).get(PATIENCE)["result"] == RESULT
    assert "s3cr3t" not in worker.log.read_text()


def test_a_killed_workers_message_comes_back(stack, client, rig):
    rig.set("single.hold")
    worker = rig.start_worker()
    with plain_celery(stack.url) as app:
        result = app.send_task("dartcrane.score", args=[JOB])
        rig.holder("single")
        worker.kill()
        stack.start_worker(wait=False)
        assert result.get(PATIENCE)["result"] == RESULT


def test_a_result_computed_while_redis_is_down_is_kept(stack, client, rig):
    rig.set("single.hold")
    worker = rig.start_worker()
    with plain_celery(stack.url) as app:
        result = app.send_task("dartcrane.score", args=[JOB])
        rig.holder("single")
        stack.server.kill()
        rig.release("single")
        worker.await_log("trying again")
        stack.start_redis()
        eventually(result.ready, PATIENCE)
        assert result.get()["result"] == RESULT


def test_a_message_that_waits_for_its_countdown_is_not_taken_for_lost(running):
    with plain_celery(running.url) as app:
        result = app.send_task("dartcrane.score", args=[JOB], countdown=7)
        [tag] = eventually(lambda: running.redis.hkeys("unacked"))
        taken = running.redis.hget("unacked", tag)
        eventually(lambda: running.redis.hget("unacked", tag) != taken, PATIENCE)
        assert result.ready()  # so the message left because it was done, not to be delivered again
        assert result.get()["result"] == RESULT
