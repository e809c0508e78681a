"""Dask on the files of the rivals section, once. `--dask` names a Python that has it."""

from benchmarks import report
from benchmarks.files import job_file
from benchmarks.processes import PROCESSES, program, running_service
from benchmarks.sections.rivals import files


def run(options):
    rates = {}
    with running_service(processes=0) as service:
        for title, (workload, extension) in files(options).items():
            with service.outcomes_of(workload, "parts") as out:
                command = program("on_dask", options.dask_python)
                dask = service.measure(*command, job_file(workload, extension), out, PROCESSES)
            rates[title] = report.short(workload.count / dask.own_seconds)
    report.table(["Jobs a second", *rates], [["Dask", *rates.values()]])
