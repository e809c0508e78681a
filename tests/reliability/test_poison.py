from tests.reliability.conftest import JOB, PATIENCE, RESULT, in_background, plain_celery
from tests.stack import assert_right, parsed


def test_a_job_that_kills_its_process_gets_an_error_and_harms_no_other(stack, client, rig, jobs):
    poisoned = [0, 500, 501, 1999]
    for job_id in [*(f"j{place}" for place in poisoned), "single"]:
        rig.set(f"{job_id}.crash")
    rig.start_worker(2)
    single = in_background(client.score, JOB, timeout=PATIENCE)
    with plain_celery(stack.url) as app:
        plain = app.send_task("dartcrane.score", [JOB], queue="dartcrane")
        batch = client.submit(jobs.path)
        assert plain.get(PATIENCE)["error"]["code"] == "crashed"
    lines = b"".join(batch.json_lines(timeout=PATIENCE))
    assert_right(lines, [None if place in poisoned else answer for place, answer in enumerate(jobs.answers)])
    assert [parsed(lines)[place]["error"]["code"] for place in poisoned] == ["crashed"] * 4
    assert batch.status().errors["crashed"] == 4
    assert (single.result().id, single.result().error.code) == ("single", "crashed")
    assert client.score(JOB | {"id": "harmless"}).result == RESULT


def test_a_worker_that_can_score_nothing_blames_no_job(stack, client, rig):
    sick = rig.start_worker()
    rig.set("dart_result.crash")  # every dart job has that word
    single = in_background(client.score, JOB, timeout=2 * PATIENCE)
    sick.await_log("cannot score even a harmless job")
    stack.start_worker(wait=False)
    sick.kill()
    assert single.result().result == RESULT
