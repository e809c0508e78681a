"""Stopping workers, sizing them, and the ways to reach Redis."""

import os
import signal
import subprocess
import tempfile
from urllib.parse import quote

import pytest

from dartcrane import Client
from dartcrane.errors import RedisUnsuitableError
from tests.reliability.conftest import JOB, PATIENCE, RESULT, in_background, with_own_mounts
from tests.stack import DARTCRANE, assert_right, environment, eventually, free_port, is_running

PASSWORD = "s3cr3t:@/%?#"
ENCODED = quote(PASSWORD, safe="")


def test_sigterm_finishes_the_chunk_in_hand_and_exits(stack, client, rig, jobs):
    rig.set("j500.hold")
    worker, batch = rig.start_worker(), client.submit(jobs.path)
    rig.holder("j500")
    worker.popen.terminate()
    eventually(lambda: client.status().workers == [])
    rig.release("j500")
    assert worker.popen.wait(PATIENCE) == 0
    assert "j500" in [outcome.id for outcome in batch.results(wait=False)]
    assert batch.status().state == "running"
    stack.start_worker(wait=False)
    jobs.check(batch)


def test_sigterm_ends_a_worker_though_its_redis_and_its_pool_are_frozen(stack, client):
    worker = stack.start_worker()
    assert client.score(JOB).result == RESULT
    [child] = worker.children()
    os.kill(child, signal.SIGSTOP)
    stack.server.signal_group(signal.SIGSTOP)
    worker.popen.terminate()
    assert worker.popen.wait(PATIENCE) == 0
    eventually(lambda: not is_running(child))
    stack.server.kill()


def test_pool_processes_do_not_outlive_a_killed_main_process(stack, client):
    worker = stack.start_worker(2)
    assert client.score(JOB).result == RESULT
    children = worker.children()
    worker.popen.kill()
    eventually(lambda: not any(map(is_running, children)))


def test_the_default_process_count_honours_a_cpu_limit(stack, client):
    if os.cpu_count() < 2:
        pytest.skip("needs two cores")
    # One core's worth, as versions 2 and 1 of cgroups state it.
    files = "echo 9 9 >cpu.max && mkdir cpu && echo 9 | tee cpu/cpu.cfs_quota_us >cpu/cpu.cfs_period_us"
    start = with_own_mounts(f"mount -t tmpfs limits /sys/fs/cgroup && (cd /sys/fs/cgroup && {files})")
    stack.start(*start, DARTCRANE, "worker", env=environment(redis_url=stack.url))
    assert eventually(lambda: client.status().workers, PATIENCE)[0].processes == 1


def certificate(folder, name):
    key, public = folder / f"{name}.key", folder / f"{name}.crt"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", public], check=True, capture_output=True)
    return key, public


def start_with_tls(stack):
    """The URL's start and end for a Redis with a certificate of its own making."""
    (key, public), port = certificate(stack.folder, "redis"), free_port()
    flags = "--tls-port", port, "--tls-key-file", key, "--tls-cert-file", public, "--tls-auth-clients", "no"
    stack.start_redis(*flags, "--requirepass", PASSWORD)
    return f"rediss://:{ENCODED}@127.0.0.1:{port}/0", f"?ssl_ca_certs={public}"


@pytest.fixture(params=["password", "ACL user", "Unix socket", "TLS"])
def guarded_url(request, stack):
    where = f"127.0.0.1:{stack.port}"
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        if request.param == "password":
            stack.start_redis("--requirepass", PASSWORD)
            yield f"redis://:{ENCODED}@{where}/3"
        elif request.param == "ACL user":
            rights = "~dartcrane* ~celery* ~unacked* ~_kombu* resetchannels &celery* +@all -@dangerous +info"
            stack.start_redis().redis.execute_command(
                "ACL SETUSER scorer on", f">{PASSWORD}", *rights.split()
            )
            stack.redis.config_set("requirepass", "another")
            yield f"redis://scorer:{ENCODED}@{where}/0"
        elif request.param == "Unix socket":
            stack.start_redis("--unixsocket", f"{short}/redis.sock", "--requirepass", PASSWORD)
            yield f"unix://:{ENCODED}@{short}/redis.sock?db=2"
        else:
            yield "".join(start_with_tls(stack))


def test_store_broker_and_backend_all_reach_a_guarded_redis_and_never_show_the_password(
    stack, guarded_url, jobs
):
    from dartcrane.broker import JOB_TASK, App
    from dartcrane.settings import load_settings
    from dartcrane.store.server import Server

    worker = stack.start_worker(redis_url=guarded_url, wait=False)
    wrong = in_background(stack.run, "submit", jobs.path, redis_url=guarded_url.replace("s3cr3t", "s3cr3tt"))
    done = stack.run("score", jobs.path, redis_url=guarded_url)
    assert_right(done.stdout, jobs.answers)
    with App(load_settings(), Server(guarded_url)) as app:
        assert app.send_task(JOB_TASK, [JOB]).get(PATIENCE)["result"] == RESULT
    assert wrong.result().returncode == 3
    assert "refused the user or password" in wrong.result().stderr
    stack.server.kill()
    worker.await_log("trying again")
    assert "s3cr3t" not in worker.log.read_text() + done.stderr + wrong.result().stderr


def test_a_certificate_that_cannot_be_trusted_is_refused(stack):
    url, trusted = start_with_tls(stack)
    worker = in_background(stack.run, "worker", redis_url=url)
    stranger = f"?ssl_ca_certs={certificate(stack.folder, 'stranger')[1]}"
    for refused in (url, url + stranger, url.replace("127.0.0.1", "localhost") + trusted):
        with (
            Client(refused) as client,
            pytest.raises(RedisUnsuitableError, match="certificate verify failed"),
        ):
            client.score(JOB)
    assert worker.result().returncode == 3
    assert "certificate verify failed" in worker.result().stderr
    assert "s3cr3t" not in worker.result().stderr
