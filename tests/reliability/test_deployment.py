"""Starting, stopping and sizing workers, and the ways to reach Redis."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest

import dartcrane
from dartcrane import Client
from dartcrane.errors import RedisUnsuitableError
from dartcrane.settings import Settings
from dartcrane.store.server import Server
from tests.failover import Node, sentinel_url, start_sentinels
from tests.neighbour import Producer, stop_listening
from tests.reliability.conftest import (
    JOB,
    PATIENCE,
    RESULT,
    ROOT,
    in_background,
    with_own_mounts,
)
from tests.stack import DARTCRANE, assert_right, environment, eventually, free_port, is_running

PASSWORD = "s3cr3t:@/%?#"
ENCODED = quote(PASSWORD, safe="")


def test_sigterm_ends_a_worker_though_its_redis_and_its_pool_are_frozen(stack, client):
    worker = stack.start_worker()
    assert client.score(JOB).result == RESULT
    children = worker.children()
    for child in children:
        os.kill(child, signal.SIGSTOP)
    stack.server.signal_group(signal.SIGSTOP)
    worker.popen.terminate()
    assert worker.popen.wait(PATIENCE) == 0
    eventually(lambda: not any(map(is_running, children)))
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


SPAWNING_WORKER = """
from dartcrane.app import app
from dartcrane.cli import main

if __name__ == "__main__":
    app.conf.worker_pool_start_method = "spawn"
    main()
"""


def test_pool_processes_that_are_spawned_as_on_macos_score(stack, client, jobs):
    script = stack.folder / "spawning.py"
    script.write_text(SPAWNING_WORKER)
    worker = stack.start(sys.executable, script, "worker", "-c", 1, env=environment(redis_url=stack.url))
    jobs.check(client.submit(jobs.path))
    with Producer(stack.url) as app:
        job = JOB | {"note": {"__type__": "unknown", "__value__": 1}}
        assert app.send_task("dartcrane.score", [job], queue="dartcrane").get(PATIENCE)["result"] == RESULT
    assert "Traceback" not in worker.log.read_text()


def run_with_nowhere_to_write(package, program, temporary):
    start = with_own_mounts(f"mount --bind {package} {package} && mount -o remount,bind,ro {package}")
    env = environment() | {"HOME": "/dev/null", "XDG_CACHE_HOME": "/dev/null", "TMPDIR": str(temporary)}
    env.pop("NUMBA_CACHE_DIR", None)
    done = subprocess.run([*start, sys.executable, *program], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.servers
def test_a_read_only_install_with_no_home_scores_and_keeps_its_cache_private(tmp_path):
    program = ["-c", "import dartcrane; print(dartcrane.score_dart('1S2D*3T'))"]
    assert run_with_nowhere_to_write(Path(dartcrane.__file__).parent, program, tmp_path) == "37\n"
    [cache] = tmp_path.iterdir()
    assert cache.stat().st_mode & 0o777 == 0o700
    assert list(cache.rglob("*.nbc"))


@pytest.mark.servers
def test_a_cache_folder_that_others_can_write_is_not_used(tmp_path):
    planted, install = tmp_path / "dartcrane-numba-0", tmp_path / "install"  # we are root in the namespace
    planted.mkdir()
    planted.chmod(0o777)
    install.mkdir()
    script = install / "kernel.py"
    script.write_text("from dartcrane.compiled import compiled\nprint(compiled(lambda: 7)())")
    assert run_with_nowhere_to_write(install, [script], tmp_path) == "7\n"
    assert list(planted.iterdir()) == []


@pytest.mark.servers
def test_compose_hides_redis_passes_every_setting_and_mounts_a_root():
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose on PATH")
    settings = dict.fromkeys(set(Settings.__struct_fields__) - {"storage"}, "given")
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    config = subprocess.run(command, cwd=ROOT, env=environment(**settings), capture_output=True, check=True)
    services = json.loads(config.stdout)["services"]
    assert services["redis"]["network_mode"] == "none"
    assert "ports" not in services["redis"]
    passed = services["gateway"]["environment"]
    assert {name for name in settings if passed[f"DARTCRANE_{name.upper()}"] != "given"} == {"redis_url"}
    worker = services["worker"]
    assert worker["environment"]["DARTCRANE_STORAGE"] in [volume["target"] for volume in worker["volumes"]]


def certificate(folder, name):
    key, public = folder / f"{name}.key", folder / f"{name}.crt"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", public], check=True, capture_output=True)
    return key, public


def start_with_tls(stack, password=PASSWORD):
    """The URL's start and end for a Redis with a certificate of its own making."""
    (key, public), port = certificate(stack.folder, "redis"), free_port()
    flags = "--tls-port", port, "--tls-key-file", key, "--tls-cert-file", public, "--tls-auth-clients", "no"
    stack.start_redis(*flags, "--requirepass", password)
    login = f":{quote(password, safe='')}@" if password else ""
    return f"rediss://{login}127.0.0.1:{port}/0", f"?ssl_ca_certs={public}"


def start_with_acl(stack, rights):
    stack.start_redis().redis.execute_command("ACL SETUSER scorer on", f">{PASSWORD}", *rights.split())
    stack.redis.config_set("requirepass", "another")
    return f"redis://scorer:{ENCODED}@127.0.0.1:{stack.port}/0"


def from_the_manual(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


@pytest.fixture(params=["password", "ACL user", "Unix socket", "TLS", "Sentinel"])
def guarded_url(request, stack):
    where = f"127.0.0.1:{stack.port}"
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        if request.param == "password":
            stack.start_redis("--requirepass", PASSWORD)
            yield f"redis://:{ENCODED}@{where}/3"
        elif request.param == "ACL user":
            yield start_with_acl(stack, from_the_manual("operations.md", "text"))
        elif request.param == "Sentinel":
            stack.start_redis("--requirepass", PASSWORD)
            primary = Node(stack.port, stack.server, PASSWORD)
            yield sentinel_url(start_sentinels(stack, primary, PASSWORD, count=2), ENCODED, database=1)
        elif request.param == "Unix socket":
            stack.start_redis("--unixsocket", f"{short}/redis.sock", "--requirepass", PASSWORD)
            yield f"unix://:{ENCODED}@{short}/redis.sock?db=2"
        else:
            yield "".join(start_with_tls(stack))


def test_batches_and_the_celery_example_reach_a_guarded_redis_and_never_show_the_password(
    stack, guarded_url, jobs, monkeypatch, capsys
):
    worker = stack.start_worker(redis_url=guarded_url, wait=False)
    with Client(guarded_url) as client:
        jobs.check(client.submit(jobs.path))
    monkeypatch.setenv("DARTCRANE_REDIS_URL", guarded_url)
    example, names = from_the_manual("celery.md", "python"), {}
    exec(example.replace("backend=url", "backend=url, set_as_current=False"), names)
    assert example.endswith(f"# {capsys.readouterr().out}")
    with names["app"] as app:
        assert app.control.ping(timeout=PATIENCE, limit=1)
        stop_listening(app)
    with (
        Client(guarded_url.replace("s3cr3t", "s3cr3tt")) as client,
        pytest.raises(RedisUnsuitableError, match="refused the user or password") as refusal,
    ):
        client.submit(jobs.path)
    assert "remote control is off" not in worker.log.read_text()
    stack.server.kill()
    worker.await_log("trying again")
    assert "s3cr3t" not in worker.log.read_text() + str(refusal.value)


def test_a_worker_that_may_not_hear_remote_control_scores_all_the_same(stack, jobs):
    rights = "~dartcrane* ~celery* ~unacked* ~_kombu* resetchannels &celery* +@all -@dangerous +info"
    url = start_with_acl(stack, rights)
    worker = stack.start_worker(redis_url=url).await_log("remote control is off")
    assert_right(stack.run("score", jobs.path, redis_url=url).stdout, jobs.answers)
    wrong = stack.run("submit", jobs.path, redis_url=url.replace("s3cr3t", "s3cr3tt"))
    assert (wrong.returncode, "refused the user or password" in wrong.stderr) == (3, True)
    assert "s3cr3t" not in wrong.stderr
    assert worker.log.read_text().count("is consuming") == 1


def test_tls_with_no_password_connects_every_time(stack):
    url = "".join(start_with_tls(stack, password=""))
    for _ in range(25):
        server = Server(url)
        assert server.run(["PING"]) == [b"PONG"]
        server.close()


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
