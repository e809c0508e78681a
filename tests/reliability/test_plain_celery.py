"""Producers that have only Celery, and Celery's own commands."""

import subprocess
import sys

import pytest
from celery import chain, chord
from celery.exceptions import TaskRevokedError

from tests import rules
from tests.neighbour import Neighbour, Producer
from tests.reliability.conftest import JOB, PATIENCE, RESULT
from tests.stack import environment, eventually, free_port

UNACKED = "dartcrane.unacked"
FOUR_THROWS = {"dart_result": "1S1S1S1S"}


def send(app, *arguments, task="dartcrane.score", **options):
    return app.send_task(task, args=arguments, queue="dartcrane", **options)


@pytest.fixture
def app(running):
    with Producer(running.url) as app:
        yield app


def test_send_task_gives_the_outcome_even_of_a_job_with_kombus_own_keys(running, app):
    lookalikes = [{"__type__": "unknown", "__value__": 1}, {"__type__": "datetime", "__value__": "never"}]
    jobs = [*rules.mixed_jobs(20, bad_share=0.2), *(JOB | {"note": note} for note in lookalikes)]
    outcomes = [send(app, job).get(PATIENCE) for job in jobs]
    assert "error" in send(app, lookalikes[0]).get(PATIENCE)
    assert [(outcome["id"], outcome.get("result")) for outcome in outcomes] == [
        (job["id"], rules.answer(job)) for job in jobs
    ]
    assert running.client.score(jobs[-1]).result == RESULT
    assert min(map(running.redis.ttl, running.redis.keys("celery-task-meta-*"))) > 0


@pytest.mark.parametrize("options", [{"priority": 3}, {"priority": 9}, {"compression": "gzip"}], ids=str)
def test_a_job_with_a_priority_or_compressed_is_scored(app, options):
    assert send(app, JOB, **options).get(PATIENCE)["result"] == RESULT


def test_score_many_gives_one_outcome_for_each_item_in_order(app):
    jobs = list(rules.mixed_jobs(5000, bad_share=0.05))
    outcomes = send(app, [*jobs, None, "", []], task="dartcrane.score_many").get(PATIENCE)
    assert [outcome["row"] for outcome in outcomes] == list(range(1, 5004))
    assert [outcome.get("result") for outcome in outcomes] == [*map(rules.answer, jobs), None, None, None]
    assert send(app, [], task="dartcrane.score_many").get(PATIENCE) == []


def test_score_many_never_takes_a_string_for_a_path(app, jobs):
    with pytest.raises(TypeError, match="takes a list of jobs, not str"):
        send(app, str(jobs.path), task="dartcrane.score_many").get(PATIENCE)


def test_both_tasks_take_relaxed(app):
    relaxed = {"kwargs": {"relaxed": True}}
    assert "error" in send(app, FOUR_THROWS).get(PATIENCE)
    assert send(app, FOUR_THROWS, **relaxed).get(PATIENCE)["result"] == 4
    assert send(app, [FOUR_THROWS], task="dartcrane.score_many", **relaxed).get(PATIENCE)[0]["result"] == 4


def test_a_producer_with_nothing_set_can_ping_and_revoke(running, app):
    [answer] = app.control.ping(timeout=PATIENCE, limit=1)
    assert list(answer.values()) == [{"ok": "pong"}]
    handle = send(app, JOB, countdown=PATIENCE)
    eventually(lambda: running.redis.exists(UNACKED))
    handle.revoke()
    with pytest.raises(TaskRevokedError):
        handle.get(PATIENCE)


def test_another_apps_commands_do_not_change_a_worker(running, app):
    theirs = app.send_task("theirs.task")
    app.control.add_consumer("celery")
    app.control.revoke(theirs.id)
    app.control.shutdown()
    [queues] = app.control.inspect(timeout=PATIENCE, limit=1).active_queues().values()
    assert "celery" not in [queue["name"] for queue in queues]
    assert send(app, JOB).get(PATIENCE)["result"] == RESULT
    assert (running.redis.llen("celery"), theirs.state) == (1, "PENDING")


def test_a_stock_app_on_the_same_database_runs_each_task_once_and_gets_its_callbacks(stack, client, jobs):
    with Producer(stack.url) as app:
        waiting = app.send_task("neighbour.echo", ["sent before any worker ran"])
        stack.start_worker()
        jobs.check(client.submit(jobs.path))
        with Neighbour(stack) as neighbour:
            neighbour.send_tasks()
            delayed = send(app, JOB, countdown=7)
            [tag] = eventually(lambda: stack.redis.hkeys(UNACKED), 5)
            taken = stack.redis.hget(UNACKED, tag)
            check_callbacks(app)
            jobs.check(client.submit(jobs.path))
            eventually(lambda: stack.redis.hget(UNACKED, tag) != taken, PATIENCE)
            assert delayed.ready()  # so our own message left because it was done, not to be delivered again
            assert delayed.get()["result"] == RESULT
            assert neighbour.harm() == {"lost": 0, "repeated": 0}
        assert waiting.get(PATIENCE) == {"echo": "sent before any worker ran"}


def check_callbacks(app):
    score = app.signature("dartcrane.score", args=[JOB], queue="dartcrane")
    echo = app.signature("neighbour.echo")
    outcome = score.clone().delay().get(PATIENCE)
    assert chain(score.clone(), echo.clone(), app=app).delay().get(PATIENCE) == {"echo": outcome}
    both = chord([score.clone(), score.clone()], echo.clone(), app=app).delay()
    assert both.get(PATIENCE) == {"echo": [outcome, outcome]}
    linked = echo.clone()
    handle = linked.freeze()
    score.clone().apply_async(link=linked)
    assert handle.get(PATIENCE) == {"echo": outcome}


def test_jobs_left_on_the_default_queue_can_be_drained_and_events_are_sent_on_request(stack, client, jobs):
    with stack.redis.pubsub() as events, Producer(stack.url) as app:
        events.psubscribe("/0.celeryev/*")
        left = app.send_task("dartcrane.score", args=[JOB])
        stack.start_dartcrane("worker", "-c", 1, "-Q", "celery", "-E").await_log("is consuming", 30)
        assert left.get(PATIENCE)["result"] == RESULT
        jobs.check(client.submit(jobs.path))
        channels = {message["channel"] for message in iter(lambda: events.get_message(timeout=0.1), None)}
    assert {b"/0.celeryev/worker.online", b"/0.celeryev/task.multi"} <= channels


def test_celerys_commands_use_our_redis_whatever_celerys_variables_say(stack, client, jobs):
    stack.redis.execute_command("ACL SETUSER scorer on >s3cr3t ~* &* +@all")
    elsewhere = f"redis://127.0.0.1:{free_port()}/0"
    env = environment(redis_url=stack.url.replace("//", "//scorer:s3cr3t@"))
    env |= {"CELERY_BROKER_URL": elsewhere, "CELERY_RESULT_BACKEND": elsewhere}
    celery = [sys.executable, "-m", "celery", "-A", "dartcrane.app"]
    worker = stack.start(*celery, "worker", "-c", 1, "-n", "scorer@here", env=env)
    jobs.check(client.submit(jobs.path))
    ping = [*celery, "inspect", "ping", "--destination", "scorer@here", "--timeout", str(PATIENCE)]
    assert "pong" in subprocess.run(ping, env=env, capture_output=True, text=True).stdout
    with Producer(stack.url) as app:
        assert send(app, JOB).get(PATIENCE)["result"] == RESULT
        inspect = app.control.inspect(["scorer@here"], timeout=10)
        for answers in (inspect.conf(), inspect.stats()):
            assert "error" not in answers["scorer@here"]
            assert "s3cr3t" not in str(answers)
    assert "s3cr3t" not in worker.log.read_text()


def test_a_killed_workers_message_comes_back(stack, client, rig):
    rig.set("single.hold")
    worker = rig.start_worker()
    with Producer(stack.url) as app:
        result = send(app, JOB)
        rig.holder("single")
        worker.kill()
        [tag] = stack.redis.hkeys(UNACKED)
        stack.redis.zincrby(f"{UNACKED}_index", -4, tag)  # as if most of its time had passed
        stack.start_worker(wait=False)
        assert result.get(PATIENCE)["result"] == RESULT


def test_a_worker_that_is_stopping_takes_no_further_message(stack, client, rig, jobs):
    rig.set("j500.hold")
    worker = rig.start_worker()
    client.submit(jobs.path)
    rig.holder("j500")
    worker.popen.terminate()
    eventually(lambda: not stack.redis.info("clients")["blocked_clients"], 1)
    with Producer(stack.url) as app:
        send(app, JOB)
    assert stack.redis.llen("dartcrane") == 1


def test_a_result_computed_while_redis_is_down_is_kept(stack, client, rig):
    rig.set("single.hold")
    worker = rig.start_worker()
    with Producer(stack.url) as app:
        result = send(app, JOB)
        rig.holder("single")
        stack.server.kill()
        rig.release("single")
        worker.await_log("trying again")
        stack.start_redis()
        eventually(result.ready, PATIENCE)
        assert result.get()["result"] == RESULT
