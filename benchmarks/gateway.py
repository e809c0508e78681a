"""The HTTP gateway: large transfers against the command line's, many long polls, and load from wrk."""

import filecmp
import gc
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from benchmarks import report
from benchmarks.checks import check_file
from benchmarks.files import job_file
from benchmarks.processes import peak_mib, running_service
from tests.gateway.harness import OUTCOME, Gateway, answer
from tests.stack import DARTCRANE

# A gigabyte that gives few outcomes, and jobs whose outcomes would not fit in the gateway's 250 MiB.
TRANSFERS = {"crane": 500_000, "dart": 6_000_000}
LONG_POLLS = 500
PROBES = 500
CONNECTIONS = (1, 32)
LOAD_SECONDS = 3
_CURL = ("curl", "--silent", "--show-error", "--fail", "--noproxy", "*")
_WRK_POST = """
wrk.method, wrk.body = "POST", '{"id": "a1", "dart_result": "1S2D*3T"}'
wrk.headers["Content-Type"] = "application/json"
"""


def run(options):
    if not (shutil.which("curl") and shutil.which("wrk")):
        raise SystemExit("the gateway's benchmark needs curl and wrk on PATH")
    with running_service() as service:
        report.table(
            "A JSON Lines file up, while it is scored, and its outcomes down. Medians.",
            ["transfer", "MB", "command line", "curl", "ratio", "gateway's peak MiB"],
            [
                row
                for name, count in TRANSFERS.items()
                for row in _transfers(service, options.workload(name, count), options.rounds)
            ],
        )
        _load(service)
    with running_service(processes=0) as idle:
        _long_polls(idle)


def _transfers(service, workload, rounds):
    source, seconds = job_file(workload), defaultdict(list)
    checked, out, reply = (service.folder / name for name in ("checked.jsonl", "out.jsonl", "reply"))

    def by_command():
        done = service.measure(DARTCRANE, "submit", source)
        return done.seconds, done.output.strip()

    def by_curl():
        sending = "-X", "POST", "-H", "Content-Type: application/x-ndjson", "-T", source
        done = service.measure(*_CURL, *sending, "-o", reply, f"{gateway.url}/v1/batches")
        return done.seconds, re.search('"id":"(.*?)"', reply.read_text())[1]

    with Gateway(service) as gateway:
        for upload in [by_command, by_curl] * rounds:
            took, batch_id = upload()
            batch = f"{gateway.url}/v1/batches/{batch_id}"
            while gateway.get(batch, params={"wait": 30}).json()["state"] != "done":
                pass
            fetch = [*_CURL, f"{batch}/results"] if upload is by_curl else [DARTCRANE, "results", batch_id]
            seconds["up", upload].append(took)
            seconds["down", upload].append(service.measure(*fetch, "-o", out).seconds)
            gateway.delete(batch)
            if not checked.exists():
                check_file(workload, out.rename(checked))
            elif not filecmp.cmp(out, checked, shallow=False):
                raise SystemExit(f"{workload.name}: the outcomes differ from one run to the next")
            out.unlink(missing_ok=True)
        peak = peak_mib(gateway.process.popen.pid)
        gateway.process.kill()
    for way, file in [("up", source), ("down", checked)]:
        command, curl = median(seconds[way, by_command]), median(seconds[way, by_curl])
        figures = report.duration(command), report.duration(curl), report.times(curl / command)
        yield f"{workload.name} {way}", f"{file.stat().st_size / 1e6:,.0f}", *figures, f"{peak:.0f}"
    checked.unlink()


def _load(service):
    script = service.folder / "post.lua"
    script.write_text(_WRK_POST)
    with Gateway(service) as gateway:
        batch = gateway.submit()
        if gateway.outcomes(batch).json() != OUTCOME:
            raise SystemExit("the gateway gave a wrong outcome")
        targets = {
            "POST /v1/score": ["-s", script, f"{gateway.url}/v1/score"],
            "GET /v1/batches/ID": [gateway.url + batch],
        }
        report.table(
            f"wrk on loopback for {LOAD_SECONDS} s, on the same cores as the gateway, Redis and the worker.",
            ["request", "connections", "requests/s", "median", "99th percentile"],
            [
                [name, count, *_wrk(count, *target)]
                for name, target in targets.items()
                for count in CONNECTIONS
            ],
        )


def _wrk(connections, *target):
    command = ["wrk", "--latency", "-t1", f"-c{connections}", f"-d{LOAD_SECONDS}s", *target]
    said = subprocess.check_output(command, text=True)
    if "Non-2xx" in said or "Socket errors" in said:
        raise SystemExit(f"some requests failed:\n{said}")
    rate = float(re.search(r"Requests/sec:\s*(\S+)", said)[1])
    shares = (re.search(rf"^\s*{share}%\s*([\d.]+)(\w+)", said, re.MULTILINE) for share in (50, 99))
    unit = {"us": 1e-6, "ms": 1e-3, "s": 1}
    return f"{rate:,.0f}", *(report.duration(float(found[1]) * unit[found[2]]) for found in shares)


def _long_polls(service):
    """With no worker, so that every poll stays open. Each waits on a batch of its own."""
    with Gateway(service) as gateway, ExitStack() as connections:
        batches = [gateway.submit() for _ in range(LONG_POLLS)]
        rows = [[0, *_probe(gateway)]]
        polls = [connections.enter_context(gateway.begin("GET", f"{batch}?wait=60")) for batch in batches]
        rows.append([f"{LONG_POLLS}, all arriving at once", *_probe(gateway)])
        with gateway.begin("GET", batches[0]) as last:
            answer(last)  # it queued behind the polls, so they are all in place
        rows.append([f"{LONG_POLLS}, open", *_probe(gateway)])
        for batch in batches:
            gateway.post(f"{batch}/cancel")
        if {answer(poll).json()["state"] for poll in polls} != {"cancelled"}:
            raise SystemExit("a long poll ended before its batch")
    report.table(f"{PROBES} requests for /healthz.", ["long polls", "median", "slowest"], rows)


def _probe(gateway):
    seconds = []
    gc.disable()  # a pause of this process is not the gateway's
    for _ in range(PROBES):
        start = time.perf_counter()
        gateway.get("/healthz").raise_for_status()
        seconds.append(time.perf_counter() - start)
        time.sleep(0.002)  # spreads the probes over many of the watcher's rounds
    gc.enable()
    return report.duration(median(seconds)), report.duration(max(seconds))


if __name__ == "__main__":
    from benchmarks.__main__ import main

    sys.argv.insert(1, "gateway")
    main()
