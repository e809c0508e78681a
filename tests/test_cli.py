"""The command line."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from dartcrane.cli import cli
from tests import rules
from tests.command import run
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


@pytest.fixture
def command(service, tmp_path, monkeypatch):
    """Runs a command on the shared service, in a folder that holds a few files of jobs."""
    monkeypatch.chdir(tmp_path)
    Path("good.jsonl").write_bytes(GOOD)
    Path("all.jsonl").write_bytes(GOOD + BAD + MISMATCHED)
    return partial(run, redis_url=service.url)


def submitted(command, *arguments):
    done = command("submit", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().removesuffix("\n")


def ids(done):
    return [outcome["id"] for outcome in parsed(done.stdout)]


@pytest.mark.parametrize(("rows", "code"), [(GOOD, 0), (GOOD + BAD, 1), (GOOD + MISMATCHED, 1)])
def test_the_exit_code_tells_whether_every_row_was_fine(command, rows, code):
    Path("jobs.jsonl").write_bytes(rows)
    done = command("score", "jobs.jsonl")
    assert done.returncode == code
    assert parsed(done.stdout)[0] == {"row": 1, "id": "a1", "kind": "dart", "result": 37}
    assert len(parsed(done.stdout)) == rows.count(b"\n")


def test_problems_are_errors_and_mismatches_and_the_summary_counts_them(command):
    done = command("score", "all.jsonl", "--problems")
    assert ids(done) == ["a2", "a3"]
    assert done.stderr.startswith("2 scored, 1 rejected, 1 mismatched of 1 checked")
    assert done.stderr.endswith("; 1 had no answer to check\n")


def test_the_summary_names_the_unread_columns_until_one_is_named_for_the_answers(command):
    Path("jobs.csv").write_text("who,dart_result,guess\x1b\nkim,1S2D*3T,36\n")
    unchecked = command("score", "jobs.csv")
    assert unchecked.returncode == 0
    assert all(words in unchecked.stderr for words in ("who", "guess", "--column expected=NAME"))
    assert "\x1b" not in unchecked.stderr
    checked = command("score", "jobs.csv", "--column", "expected=guess\x1b", "--column", "id=who")
    assert (checked.returncode, ids(checked)) == (1, ["kim"])
    assert "not read" not in checked.stderr


def test_a_column_can_be_told_to_be_no_field(command):
    done = command("score", "all.jsonl", "--column", "expected=")
    assert "0 mismatched of 0 checked" in done.stderr


def test_files_and_folders_make_one_batch(command):
    Path("more").mkdir()
    Path("more/b.csv").write_text("id,dart_result\nb1,1S2D*3T\n")
    done = command("score", "good.jsonl", "more")
    places = [(Path(outcome["file"]).name, outcome["row"]) for outcome in parsed(done.stdout)]
    assert (done.returncode, places) == (0, [("good.jsonl", 1), ("b.csv", 2)])


def test_a_batch_from_submit_to_delete(command):
    batch_id = submitted(command, "all.jsonl")
    fetched = command("results", batch_id, "--wait", "--offset", 1)
    assert (fetched.returncode, ids(fetched)) == (1, ["a2", "a3"])
    assert ids(command("results", batch_id, "--follow", "--limit", 2)) == ["a1", "a2"]
    assert ids(command("results", batch_id, "--problems", "--offset", 1, "--limit", 1)) == ["a3"]
    status = command("status", batch_id, "--json")
    wanted = {"id": batch_id, "state": "done", "total": 3, "scored": 2, "rejected": 1, "mismatched": 1}
    assert status.returncode == 0
    assert json.loads(status.stdout).items() >= wanted.items()
    assert command("delete", batch_id).returncode == 0
    assert command("status", batch_id).returncode == 4


def test_status_shows_a_name_as_text_and_the_time(command):
    batch_id = submitted(command, "good.jsonl", "--name", "[red]:smile:\n\x1b")
    for arguments in (["status", batch_id], ["status"]):
        shown = command(*arguments).stdout.decode()
        assert "[red]:smile:\\n\\u001b" in shown
        assert re.search(r"\d\d-\d\d \d\d:\d\d", shown)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("score good.jsonl --column id", "is not FIELD=NAME"),
        ("score good.jsonl --column id=a --column id=b", "two columns"),
        ("score good.jsonl -", "cannot go with other sources"),
        ("score good.jsonl --to out -o out.csv", "cannot go with -o"),
        ("score good.jsonl --to out --problems", "cannot go with -o or --problems"),
        ("score good.jsonl --to out --output-format xlsx", "one of jsonl, csv, parquet"),
        ("submit good.jsonl --output-format csv", "needs --to"),
    ],
)
def test_options_that_cannot_work_together_are_refused(command, arguments, words):
    done = command(*arguments.split())
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["score", "missing.jsonl"], 2, "'missing.jsonl': No such file"),
        (["score", os.devnull], 2, "holds no jobs"),
        (["score", "good.jsonl", "--column", "id=nobody"], 2, "; use --column"),
        (["score", "good.jsonl", "-o", "no/such/folder.jsonl"], 2, "cannot write"),
        *(([command, "0" * 32], 4, "is unknown") for command in ("status", "results", "cancel", "delete")),
        (["results", "\x1b[2J"], 4, "'\\x1b[2J' is unknown"),
        (["status", "--redis-url", "http://x"], 2, "the Redis URL is not valid"),
        (["explain", "11S2D3T"], 1, "throw 1 is 11"),
    ],
)
def test_a_failure_is_one_line_and_its_exit_code(command, arguments, code, words):
    done = command(*arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (code, b"", 1)
    assert words in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [["score", "good.jsonl"], ["submit", "good.jsonl"], ["status"], ["results", "0" * 32, "--wait"]],
)
def test_a_redis_that_is_down_is_one_line_without_the_password(command, arguments):
    port = free_port()
    done = command(*arguments, redis_url=f"redis://:hunter2@127.0.0.1:{port}/0")
    assert (done.returncode, done.stderr) == (
        3,
        f"dartcrane: cannot reach Redis at 127.0.0.1:{port} (Connection refused)\n",
    )


def test_a_bad_setting_is_named(command):
    done = command("score", "good.jsonl", retention_seconds="soon")
    assert done.returncode == 2
    assert "DARTCRANE_RETENTION_SECONDS" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("score jobs.jsonl >&-", "output"), ("submit jobs.jsonl >&-", "output"), ("score - <&-", "input")],
)
def test_a_closed_standard_stream_is_one_line(arguments, words):
    done = subprocess.run(f"{DARTCRANE} {arguments}", shell=True, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert f"standard {words} is closed" in done.stderr


@pytest.mark.servers
def test_a_file_is_written_with_every_standard_stream_closed(service, command):
    line = f"{DARTCRANE} score good.jsonl -o out.jsonl <&- >&- 2>&-"
    assert subprocess.run(line, shell=True, env=environment(redis_url=service.url)).returncode == 0
    assert parsed(Path("out.jsonl").read_bytes())[0]["result"] == 37


def test_waiting_says_that_no_worker_is_alive_and_an_unfinished_batch_is_exit_5(stack, command):
    command = partial(command, redis_url=stack.start_redis().url)
    batch_id = submitted(command, "good.jsonl")
    waiting = stack.start_dartcrane("results", batch_id, "--wait")
    eventually(lambda: "start one with `dartcrane worker`" in waiting.log.read_text())
    assert command("results", batch_id).returncode == 5
    assert command("results", batch_id, "--wait", "--timeout", 0.1).returncode == 5
    assert command("cancel", batch_id).returncode == 0
    assert waiting.popen.wait(20) == 5


@pytest.mark.servers
def test_a_private_score_that_times_out_does_not_advise_a_worker(command):
    done = run("score", "good.jsonl", "--timeout", 0)
    assert done.returncode == 5
    assert "timed out" in done.stderr
    assert "worker" not in done.stderr


@pytest.mark.servers
def test_a_private_score_writes_a_folder(command):
    done = run("score", "all.jsonl", "--to", "out", "--output-format", "parquet")
    assert (done.returncode, done.stdout) == (1, b"")
    assert done.stderr.startswith("2 scored, 1 rejected")
    assert pq.read_table("out")["result"].to_pylist() == [37, None, 37]
    assert json.loads(Path("out/_SUCCESS").read_text())["state"] == "done"


def test_score_to_a_folder_cancels_its_batch_when_it_is_interrupted(stack, command, tmp_path):
    stack.start_redis()
    scoring = stack.start_dartcrane("score", "good.jsonl", "--to", "out", settings={"storage": tmp_path})
    scoring.await_log("no worker is alive")
    scoring.popen.send_signal(signal.SIGINT)
    assert scoring.popen.wait(20) == 130
    (batch,) = json.loads(command("status", "--json", redis_url=stack.url).stdout)["batches"]
    assert batch["state"] == "cancelled"


def test_a_failed_batch_gives_its_outcomes_so_far_and_then_exit_2(stack, command, tmp_path):
    command = partial(command, redis_url=stack.start_redis().url, storage=tmp_path)
    Path("gone.jsonl").write_bytes(GOOD)
    Path("first.csv").write_text("id,dart_result\n" + "a1,1S2D3T\n" * 20)
    batch_id = submitted(partial(command, chunk_bytes=64), "first.csv", "gone.jsonl", "--to", "out")
    Path("gone.jsonl").unlink()
    stack.start_worker(storage=tmp_path)
    for waiting in (["--wait"], []):
        done = command("results", batch_id, *waiting, "--output-format", "json")
        assert done.returncode == 2
        assert "gone.jsonl" in done.stderr
        status = json.loads(command("status", batch_id, "--json").stdout)
        assert len(json.loads(done.stdout)) == status["scored"]
    shown = command("status", batch_id).stdout.decode()
    assert re.search(r"state +failed\nerror .*gone.jsonl.*\nfolder .*/out", shown)


def test_health_needs_a_worker_and_a_redis_that_takes_writes(stack, command):
    assert command("health").returncode == 0
    stack.start_redis()
    assert b"no worker on" in command("health", redis_url=stack.url).stdout
    stack.redis.replicaof("127.0.0.1", free_port())
    done = command("health", redis_url=stack.url)
    assert done.returncode == 1
    assert b"no worker on" not in done.stdout


@pytest.mark.servers
def test_a_closed_pipe_ends_it_quietly(service, tmp_path):
    rules.write_jobs(tmp_path / "jobs.jsonl", 50_000)
    pipeline = f"{DARTCRANE} score {tmp_path}/jobs.jsonl | head -1"
    done = subprocess.run(pipeline, shell=True, capture_output=True, env=environment(redis_url=service.url))
    assert (len(parsed(done.stdout)), done.stderr) == (1, b"")


@pytest.mark.parametrize(("where", "code"), [("| head -1", 141), ("> /dev/full", 2)])
@pytest.mark.servers
def test_status_ends_cleanly_when_it_cannot_write(service, where, code):
    command = ["bash", "-o", "pipefail", "-c", f"'{DARTCRANE}' status --watch {where}"]
    done = subprocess.run(command, env=environment(redis_url=service.url), capture_output=True, timeout=60)
    assert done.returncode == code
    assert b"Traceback" not in done.stderr


@pytest.mark.servers
def test_one_ctrl_d_ends_typed_input(service):
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "wb", 0) as keyboard, os.fdopen(theirs) as terminal:
        keyboard.write(GOOD + b"\x04")
        env = environment(redis_url=service.url)
        batch_id = subprocess.check_output([DARTCRANE, "submit", "-"], stdin=terminal, env=env, timeout=60)
    assert len(parsed(service.run("results", batch_id.decode().strip(), "--wait").stdout)) == 1


@pytest.mark.servers
def test_outcomes_come_while_the_input_is_still_open(service):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    command = service.start_dartcrane("score", "-", **pipes).popen
    for row in (1, 2):
        command.stdin.write(GOOD)
        assert json.loads(command.stdout.readline())["row"] == row
    command.send_signal(signal.SIGINT)
    assert command.wait(20) == 130


@pytest.mark.servers
def test_a_terminal_gets_a_table_in_which_an_id_stays_text(service, tmp_path):
    hostile = json.dumps({"id": "\x1b]0;x\x07\x9b", "dart_result": "1S2D3T"}).encode()
    (tmp_path / "jobs.jsonl").write_bytes(MISMATCHED + hostile)
    for form in ([], ["--output-format", "jsonl"], ["--output-format", "csv"]):
        shown = on_a_terminal("score", tmp_path / "jobs.jsonl", *form, redis_url=service.url)
        assert ("expected 36" in shown) == (not form)
        assert "\\u001b]0;x\\u0007\\u009b" in shown


@pytest.mark.servers
def test_a_terminal_shows_each_file_and_what_was_kept(service, command):
    shown = on_a_terminal("score", "good.jsonl", "all.jsonl", "--keep", redis_url=service.url)
    assert re.search(r"good.jsonl.*1S2D\*3T.*all.jsonl.*11S2D3T", shown, re.DOTALL)


def test_a_terminal_gets_a_progress_bar(stack, command):
    batch_id = submitted(partial(command, redis_url=stack.start_redis().url), "good.jsonl")
    shown = on_a_terminal("results", batch_id, "--wait", "--timeout", 1, redis_url=stack.url)
    assert "0 jobs 0/s" in shown


def test_help_has_examples_and_loads_none_of_the_service():
    for name in cli.commands:
        assert f"dartcrane {name}".encode() in run(name, "--help").stdout.partition(b"Example")[2]
    assert run("--version").stdout.decode() == f"dartcrane {version('dartcrane')}\n"
    program = (
        "import sys, dartcrane.cli; assert not {'pydantic', 'redis', 'celery', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_client_that_commands_use_loads_no_models_until_it_needs_them():
    program = "import sys, dartcrane.client.sync; assert 'pydantic' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "path", [os.environ["PATH"], str(Path(DARTCRANE).parent)], ids=["redis", "fakeredis"]
)
@pytest.mark.servers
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
