"""The Pydantic models of dartcrane: jobs, outcomes and status."""

from dartcrane_schemas.faults import ErrorCode
from dartcrane_schemas.jobs import CraneJob, DartJob, Job
from dartcrane_schemas.outcomes import JobError, Outcome
from dartcrane_schemas.status import BatchState, BatchStatus, ServiceStatus, WorkerStatus

__all__ = [
    "BatchState",
    "BatchStatus",
    "CraneJob",
    "DartJob",
    "ErrorCode",
    "Job",
    "JobError",
    "Outcome",
    "ServiceStatus",
    "WorkerStatus",
]
