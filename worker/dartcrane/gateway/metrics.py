"""The service's status, for Prometheus. It all comes from Redis, so every gateway gives the same."""

from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dartcrane_schemas import ServiceStatus

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Metrics(Collector):
    def __init__(self, status: ServiceStatus) -> None:
        self._status = status

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        status = self._status
        jobs = CounterMetricFamily("dartcrane_jobs", "Finished jobs.", labels=["outcome"])
        jobs.add_metric(["scored"], status.scored)
        jobs.add_metric(["rejected"], status.rejected)
        yield jobs
        for name, meaning, count in [
            ("mismatches", "Scored jobs whose result was not the expected one.", status.mismatched),
            ("recoveries", "Chunks published again because they were overdue.", status.recoveries),
        ]:
            yield CounterMetricFamily(f"dartcrane_{name}", meaning, count)
        for name, meaning, level in [
            ("backlog_jobs", "Jobs whose outcomes cannot be read yet.", status.backlog_jobs),
            ("backlog_chunks", "Unfinished chunks.", status.backlog_chunks),
            ("oldest_waiting_seconds", "Age of the oldest unfinished chunk.", status.oldest_waiting_seconds),
            ("workers", "Live workers.", status.worker_count),
            ("worker_processes", "Their processes.", status.worker_processes),
            ("redis_used_bytes", "Memory that Redis uses.", status.used_memory),
            ("redis_max_bytes", "Redis's maxmemory, or +Inf.", status.max_memory or float("inf")),
        ]:
            yield GaugeMetricFamily(f"dartcrane_{name}", meaning, level)
