"""What other formats, spellings and interfaces cost, against uploading clean JSON Lines."""

import json
from dataclasses import replace
from functools import partial

from benchmarks import report, spellings
from benchmarks.files import compact, job_file
from benchmarks.processes import family, peak_mib, running_service
from benchmarks.workloads import Workload
from tests.gateway.harness import Gateway

PLAIN = "clean JSON Lines"
WORKBOOK_JOBS = 100_000
CURL = ("curl", "--silent", "--show-error", "--fail", "--noproxy", "*")


def run(options):
    dart, crane = options.workload("dart"), options.workload("crane")
    with running_service() as service, Gateway(service) as gateway:
        _runs(service, gateway, Workload("mixed", 8_000, seed=0), replace(options, rounds=1))  # to warm up
        darts, cranes = (_runs(service, gateway, workload, options) for workload in (dart, crane))
        peaks = [_parquet_peak(service, replace(dart, count=dart.count * times)) for times in (1, 10)]
        worker_peak = max(map(peak_mib, family(service.worker)))
        gateway_peak = peak_mib(gateway.process.popen.pid)
        sheet = options.workload("dart", WORKBOOK_JOBS)
        reading = service.score(sheet, source=job_file(sheet, "xlsx"))
        writing = service.score(sheet, output_format="xlsx")
        few = Workload("mixed", 10, options.seed)
        small = options.in_turns(
            {"running": partial(service.score, few), "private": partial(service.score, few, redis_url="")}
        )

    report.heading("Formats and memory")
    report.table(
        ["Time, over uploaded JSON Lines", "dart", "crane"],
        [[way, _ratio(darts, way), _ratio(cranes, way)] for way in darts if way != PLAIN],
    )
    report.paragraph(
        f"A workbook of {sheet.count:,} darts takes {report.duration(reading.seconds)} to read and "
        f"{report.duration(writing.seconds)} to write. Ten jobs take `score` "
        f"{report.duration(small['running'].seconds)}, or {report.duration(small['private'].seconds)} with "
        f"nothing running. The client peaks at {peaks[0]:.0f} MiB on the darts in Parquet, and at "
        f"{peaks[1]:.0f} on ten times as many; a worker's process at {worker_peak:.0f}, and the gateway at "
        f"{gateway_peak:.0f}."
    )


def _runs(service, gateway, workload, options):
    """Each way's run. The first four take turns, and the rest run once."""

    def respelled(edit, encode=compact):
        edited = replace(workload, edit=edit)
        return service.score(edited, source=job_file(edited, "jsonl", encode))

    repeated = {
        PLAIN: partial(service.score, workload),
        "Polars frame to `to_arrow()`": partial(_from_frame, service, workload),
        "CSV out": partial(service.score, workload, output_format="csv"),
        "`--keep`": partial(service.score, workload, "--keep"),
    }
    return options.in_turns(repeated) | {
        "CSV in": service.score(workload, source=job_file(workload, "csv")),
        "curl, up and down": _through_gateway(service, gateway, workload),
        "spaced, shuffled, extra keys": respelled(spellings.shuffled, json.dumps),
        "1% bad rows": respelled(spellings.seldom_spoiled),
        "only bad rows": respelled(spellings.spoiled),
    }


def _from_frame(service, workload):
    run = service.run_program("from_frame", workload, extension="parquet")
    return run._replace(seconds=run.own_seconds)


def _through_gateway(service, gateway, workload):
    upload = ["-X", "POST", "-H", "Content-Type: application/x-ndjson", "-T", job_file(workload)]
    with service.outcomes_of(workload, "outcomes.jsonl") as out:
        up = service.measure(*CURL, *upload, f"{gateway.url}/v1/batches")
        batch = f"{gateway.url}/v1/batches/{json.loads(up.output)['id']}"
        down = service.measure(*CURL, f"{batch}/results?follow=true", "-o", out)
    gateway.delete(batch).raise_for_status()
    return down._replace(seconds=up.seconds + down.seconds)


def _parquet_peak(service, workload):
    return service.score(workload, source=job_file(workload, "parquet"), output_format="parquet").peak_mib


def _ratio(runs, way):
    return report.times(runs[way].seconds / runs[PLAIN].seconds)
