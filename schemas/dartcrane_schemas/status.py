"""How a batch, a worker and the whole service are doing."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

BatchState = Literal["receiving", "queued", "running", "done", "cancelled", "failed"]
WaitingFor = Literal["workers", "room", "upload", "storage"]


class _Status(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class BatchStatus(_Status):
    """The counts cover the outcomes that can be read so far."""

    id: str
    name: str | None = Field(None, description="The batch's label; by default, the name of its file.")
    state: BatchState
    error: str | None = Field(None, description="Why the batch failed: the file, and the cause.")
    total: int = Field(description="Jobs received. Blank lines count until a worker has read them.")
    scored: int = Field(description="Jobs with a result, mismatched ones included.")
    rejected: int
    checked: int = Field(description="Scored jobs that came with an expected answer.")
    mismatched: int
    errors: dict[str, int] = Field(description="Rejected jobs by error code.")
    unread_columns: list[str] = Field([], description="Some of the input's columns that stand for no field.")
    to: str | None = Field(None, description="The folder in which workers write the outcomes.")
    progress: float | None = Field(None, description="The share of the work that is done, from 0 to 1.")
    workers: int = Field(description="Live workers in the service.")
    waiting_for: WaitingFor | None = Field(
        description="Why the batch is not moving: no live worker, a full Redis, an open upload, or storage."
    )
    jobs_per_second: float | None
    seconds_left: float | None
    created_at: datetime
    ended_at: datetime | None
    expires_at: datetime

    @property
    def ended(self) -> bool:
        return self.state in ("done", "cancelled", "failed")


class WorkerStatus(_Status):
    name: str
    host: str
    processes: int
    jobs_per_second: float


class ServiceStatus(_Status):
    """The totals count from when Redis was last empty."""

    batches: list[BatchStatus] = Field(
        description="The latest hundred, and up to a hundred with work left; newest first."
    )
    workers: list[WorkerStatus] = Field(description="Up to a hundred of the live workers.")
    worker_count: int = 0
    worker_processes: int = 0
    backlog_chunks: int
    backlog_jobs: int
    oldest_waiting_seconds: float
    used_memory: int
    max_memory: int | None
    scored: int
    rejected: int
    mismatched: int
    recoveries: int = Field(description="Chunks published again because they were overdue.")
