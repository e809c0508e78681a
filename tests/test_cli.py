"""The command line."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pytest

from tests import rules
from tests.stack import DARTCRANE, assert_right, dartcrane, environment, eventually, free_port, parsed

GOOD = b'{"id": "a1", "dart_result": "1S2D*3T"}\n'
BAD = b'{"id": "a2", "dart_result": "11S2D3T"}\n'
MISMATCHED = b'{"id": "a3", "dart_result": "1S2D*3T", "expected": 36}\n'


def on_a_terminal(*arguments, **settings):
    """All that a command shows, with a terminal as both its outputs."""
    ours, theirs = pty.openpty()
    env = environment(**settings) | {"TERM": "xterm-256color", "COLUMNS": "100"}
    with subprocess.Popen([DARTCRANE, *map(str, arguments)], stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", 0) as screen, suppress(OSError):  # Linux ends a terminal with an error
            while piece := screen.read(1 << 16):
                shown += piece
    return shown.decode()


@pytest.mark.parametrize(("rows", "code"), [(GOOD, 0), (GOOD + BAD, 1), (GOOD + MISMATCHED, 1)])
def test_the_exit_code_tells_whether_every_row_was_fine(service, rows, code):
    done = service.run("score", "-", stdin=rows)
    assert done.returncode == code
    assert parsed(done.stdout)[0] == {"row": 1, "id": "a1", "kind": "dart", "result": 37}
    assert len(parsed(done.stdout)) == rows.count(b"\n")


def test_problems_are_errors_and_mismatches_and_the_summary_counts_them(service):
    done = service.run("score", "-", "--problems", stdin=GOOD + BAD + MISMATCHED)
    assert [outcome["id"] for outcome in parsed(done.stdout)] == ["a2", "a3"]
    assert done.stderr.startswith("2 scored, 1 rejected, 1 mismatched of 1 checked")


def test_a_batch_from_submit_to_delete(service):
    batch_id = service.run("submit", "-", stdin=GOOD + BAD + GOOD).stdout.decode().removesuffix("\n")
    fetched = service.run("results", batch_id, "--wait", "--offset", 1)
    assert (fetched.returncode, [outcome["row"] for outcome in parsed(fetched.stdout)]) == (1, [2, 3])
    status = service.run("status", batch_id, "--json")
    wanted = {"id": batch_id, "state": "done", "total": 3, "scored": 2, "rejected": 1, "mismatched": 0}
    assert (status.returncode, json.loads(status.stdout).items() >= wanted.items()) == (0, True)
    assert service.run("delete", batch_id).returncode == 0
    assert service.run("status", batch_id).returncode == 4


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["score", "missing.jsonl"], 2, "'missing.jsonl': No such file"),
        (["submit", "."], 2, "Is a directory"),
        (["score", "-"], 2, "holds no jobs"),
        (["score", "-", "-o", "no/such/folder.jsonl"], 2, "cannot write"),
        *(([command, "0" * 32], 4, "is unknown") for command in ("status", "results", "cancel", "delete")),
        (["results", "\x1b[2J"], 4, "'\\x1b[2J' is unknown"),
        (["status", "--redis-url", "http://x"], 2, "the Redis URL is not valid"),
        (["explain", "11S2D3T"], 1, "throw 1 is 11"),
    ],
)
def test_a_failure_is_one_line_and_its_exit_code(service, tmp_path, arguments, code, words):
    done = service.run(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (code, b"", 1)
    assert words in done.stderr


@pytest.mark.parametrize(
    "arguments", [["score", "-"], ["submit", "-"], ["status"], ["results", "0" * 32, "--wait"]]
)
def test_a_redis_that_is_down_is_one_line_without_the_password(arguments):
    port = free_port()
    done = dartcrane(*arguments, stdin=GOOD, redis_url=f"redis://:hunter2@127.0.0.1:{port}/0")
    assert (done.returncode, done.stderr) == (
        3,
        f"dartcrane: cannot reach Redis at 127.0.0.1:{port} (Connection refused)\n",
    )


def test_a_bad_setting_is_named():
    done = dartcrane("score", "-", retention_seconds="soon")
    assert (done.returncode, "DARTCRANE_RETENTION_SECONDS" in done.stderr) == (2, True)


def test_waiting_says_that_no_worker_is_alive_and_an_unfinished_batch_is_exit_5(stack):
    stack.start_redis()
    batch_id = stack.run("submit", "-", stdin=GOOD).stdout.decode().strip()
    waiting = stack.start_dartcrane("results", batch_id, "--wait")
    eventually(lambda: "start one with `dartcrane worker`" in waiting.log.read_text())
    assert stack.run("results", batch_id).returncode == 5
    assert stack.run("results", batch_id, "--wait", "--timeout", 0.1).returncode == 5
    assert stack.run("cancel", batch_id).returncode == 0
    assert waiting.popen.wait(20) == 5


def test_a_closed_pipe_ends_it_quietly(service, tmp_path):
    rules.write_jobs(tmp_path / "jobs.jsonl", 50_000)
    pipeline = f"{DARTCRANE} score {tmp_path}/jobs.jsonl | head -1"
    done = subprocess.run(pipeline, shell=True, capture_output=True, env=environment(redis_url=service.url))
    assert (len(parsed(done.stdout)), done.stderr) == (1, b"")


@pytest.mark.parametrize(("where", "code"), [("| head -1", 141), ("> /dev/full", 2)])
def test_status_ends_cleanly_when_it_cannot_write(service, where, code):
    command = ["bash", "-o", "pipefail", "-c", f"'{DARTCRANE}' status --watch {where}"]
    done = subprocess.run(command, env=environment(redis_url=service.url), capture_output=True, timeout=60)
    assert (done.returncode, b"Traceback" in done.stderr) == (code, False)


def test_one_ctrl_d_ends_typed_input(service):
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "wb", 0) as keyboard, os.fdopen(theirs) as terminal:
        keyboard.write(GOOD + b"\x04")
        env = environment(redis_url=service.url)
        batch_id = subprocess.check_output([DARTCRANE, "submit", "-"], stdin=terminal, env=env, timeout=60)
    assert len(parsed(service.run("results", batch_id.decode().strip(), "--wait").stdout)) == 1


def test_outcomes_come_while_the_input_is_still_open(service):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    command = service.start_dartcrane("score", "-", **pipes).popen
    for row in (1, 2):
        command.stdin.write(GOOD)
        assert json.loads(command.stdout.readline())["row"] == row
    command.send_signal(signal.SIGINT)
    assert command.wait(20) == 130


def test_a_terminal_gets_a_table_in_which_an_id_stays_text(service, tmp_path):
    hostile = json.dumps({"id": "\x1b]0;x\x07\x9b", "dart_result": "1S2D3T"}).encode()
    (tmp_path / "jobs.jsonl").write_bytes(MISMATCHED + hostile)
    for form in ([], ["--output-format", "jsonl"], ["--output-format", "csv"]):
        shown = on_a_terminal("score", tmp_path / "jobs.jsonl", *form, redis_url=service.url)
        assert ("expected 36" in shown) == (not form)
        assert "\\u001b]0;x\\u0007\\u009b" in shown


def test_a_terminal_gets_a_progress_bar(stack):
    stack.start_redis()
    batch_id = stack.run("submit", "-", stdin=GOOD).stdout.decode().strip()
    shown = on_a_terminal("results", batch_id, "--wait", "--timeout", 3, redis_url=stack.url)
    assert "0 jobs 0/s" in shown


def test_help_has_examples_and_loads_none_of_the_service():
    for command in (
        "score",
        "submit",
        "status",
        "results",
        "cancel",
        "delete",
        "worker",
        "explain",
        "health",
    ):
        assert f"dartcrane {command}".encode() in dartcrane(command, "--help").stdout.partition(b"Example")[2]
    assert dartcrane("--version").stdout.decode() == f"dartcrane {version('dartcrane')}\n"
    program = (
        "import sys, dartcrane.cli; assert not {'pydantic', 'redis', 'celery', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "path", [os.environ["PATH"], str(Path(DARTCRANE).parent)], ids=["redis", "fakeredis"]
)
def test_score_needs_nothing_running_even_among_a_users_own_modules(tmp_path, monkeypatch, path):
    for name in ("schemas", "worker", "redis", "celery"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a module of the user was imported')")
    answers = rules.write_jobs(tmp_path / "jobs.jsonl", 30_000)
    monkeypatch.setenv("PATH", path)
    done = dartcrane("score", "jobs.jsonl", cwd=tmp_path)
    assert done.returncode == 0
    assert_right(done.stdout, answers)


def test_a_million_jobs_go_in_from_one_process_and_come_out_in_another(stack, tmp_path):
    stack.start_redis()
    workers = [stack.start_worker(), stack.start_worker()]
    answers = rules.write_jobs(tmp_path / "jobs.jsonl", 1_000_000, bad_share=0.01)
    batch_id = stack.run("submit", tmp_path / "jobs.jsonl").stdout.decode().strip()
    done = stack.run("results", batch_id, "--wait")
    assert done.returncode == 1
    assert_right(done.stdout, answers)
    assert all(len(worker.log.read_text().splitlines()) < 20 for worker in workers)
