"""The job queue. A worker holds a job under a lease, and only the holder of the latest lease may end it."""

import secrets
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, delete, insert, select, update

from app.errors import Conflict, NotFound
from app.store import state
from app.store.engine.schema import jobs
from app.store.engine.transaction import Read, Write

Status = Literal["queued", "running", "succeeded", "rejected", "failed", "cancelled"]

RETRAIN, IMPORT = "retrain", "import"
LEASE_SECONDS = 15
MAX_ATTEMPTS = 3
MAX_IMPORT_DEATHS = 5  # in a row, with nothing stored in between
_OPEN = ("queued", "running")
_KEPT = 500
_MAX_QUEUED = 100


class StoredJob(NamedTuple):
    """A row of the jobs table."""

    job_id: str
    kind: str
    status: Status
    request: dict[str, Any]
    sequence: int
    progress: float
    stage: str | None
    result: dict[str, Any] | None
    error: str | None
    created: int
    started: int | None
    finished: int | None
    attempt: int
    lease_until: int | None

    @property
    def ended(self) -> bool:
        return self.status not in _OPEN

    @property
    def must_complete(self) -> bool:
        """Whether it is an import that has begun. Some of its rows are stored, so it goes on after a failure."""
        return self.kind == IMPORT and self.attempt > 0

    @property
    def may_restart(self) -> bool:
        return self.must_complete or self.attempt < MAX_ATTEMPTS


class LeaseLost(Exception):
    """The job was cancelled, or another worker has taken it over."""


def _find(transaction: Read, *conditions: ColumnElement[bool], limit: int | None = None) -> list[StoredJob]:
    """Return the jobs that meet the conditions, newest first."""
    query = select(*(jobs.c[name] for name in StoredJob._fields)).where(*conditions).order_by(jobs.c.number.desc())
    return list(map(StoredJob._make, transaction.execute(query.limit(limit))))


def _set(transaction: Write, job_id: str, **values: object) -> None:
    transaction.execute(update(jobs).where(jobs.c.job_id == job_id).values(**values))


def _clock(transaction: Read) -> int:
    """Return the database's time. Leases go by it, because all replicas agree on it."""
    return int(transaction.scalar(f"SELECT {transaction.dialect.clock}"))


def get(transaction: Read, job_id: str) -> StoredJob:
    if not (found := _find(transaction, jobs.c.job_id == job_id)):
        raise NotFound("there is no such job")
    return found[0]


def recent(transaction: Read, limit: int, kind: str | None = None) -> list[StoredJob]:
    return _find(transaction, *([jobs.c.kind == kind] if kind else []), limit=limit)


def unfinished(transaction: Read, kind: str) -> list[StoredJob]:
    return _find(transaction, jobs.c.kind == kind, jobs.c.status.in_(_OPEN))


def submit(transaction: Write, kind: str, request: Mapping[str, Any]) -> StoredJob:
    """Queue a job, or join an equal one that has not started."""
    queued = [job for job in unfinished(transaction, kind) if job.status == "queued"]
    for job in queued:
        if job.request == request:
            return job
    if len(queued) >= _MAX_QUEUED:
        raise Conflict(f"{_MAX_QUEUED} jobs are waiting already: is a worker running?", "queue_full")
    job_id, sequence = secrets.token_hex(8), state.get(transaction).sequence
    values = {"job_id": job_id, "kind": kind, "request": request, "sequence": sequence, "created": transaction.now}
    transaction.execute(insert(jobs).values(**values, status="queued", progress=0, attempt=0))
    newest = transaction.scalar("SELECT max(number) FROM jobs")
    transaction.execute(delete(jobs).where(jobs.c.number <= newest - _KEPT, jobs.c.status.not_in(_OPEN)))
    return get(transaction, job_id)


def claimable(
    transaction: Read, kind: str, orphaned: Callable[[StoredJob], bool] = lambda _: False
) -> StoredJob | None:
    """Return the oldest unfinished job, unless a live lease holds it: jobs of one kind run one at a time, in order.

    `orphaned` may know that a job's worker is dead before its lease runs out.
    """
    if not (waiting := unfinished(transaction, kind)):
        return None
    job = waiting[-1]
    left = (job.lease_until or 0) - _clock(transaction)
    leased = job.status == "running" and 0 <= left <= 2 * LEASE_SECONDS * 1000  # longer, and the clock ran ahead
    return None if leased and not orphaned(job) else job


def claim(transaction: Write, kind: str, orphaned: Callable[[StoredJob], bool] = lambda _: False) -> StoredJob | None:
    if not (job := claimable(transaction, kind, orphaned)):
        return None
    if job.status == "running" and not job.may_restart:
        finish(transaction, job, "failed", error=f"its worker died, and it has been started {job.attempt} times")
        return None
    if job.status == "running" and job.must_complete and _count_death(transaction, job) >= MAX_IMPORT_DEATHS:
        cause = f"{job.error or 'its worker died'}. That happened {MAX_IMPORT_DEATHS} times in a row"
        finish(transaction, job, "failed", job.result, f"{cause}, and {_partly_stored(job)}")
        return None
    lease = {"attempt": job.attempt + 1, "lease_until": _clock(transaction) + LEASE_SECONDS * 1000}
    sequence = state.get(transaction).sequence
    _set(transaction, job.job_id, status="running", started=transaction.now, sequence=sequence, error=None, **lease)
    return get(transaction, job.job_id)


def _count_death(transaction: Write, job: StoredJob) -> int:
    """Note that the job's process has died, and return how often it has since the job last advanced."""
    deaths: int = job.request["deaths"] + 1 if job.request.get("died_at") == job.progress else 1
    _set(transaction, job.job_id, request=job.request | {"deaths": deaths, "died_at": job.progress})
    return deaths


def _partly_stored(job: StoredJob) -> str:
    if "undo" in job.request:
        return "it stopped part of the way: undo the import again"
    return f"it stopped with {job.progress:.0%} of the file stored: import the file again, or undo this job"


def holds(transaction: Read, job: StoredJob) -> bool:
    return bool(
        _find(transaction, jobs.c.job_id == job.job_id, jobs.c.status == "running", jobs.c.attempt == job.attempt)
    )


def amend(transaction: Write, job: StoredJob, /, **values: object) -> None:
    """Write to a job as its holder. Raising undoes the whole transaction, so work done with it is fenced too."""
    if not holds(transaction, job):
        raise LeaseLost
    _set(transaction, job.job_id, **values)


def renew(transaction: Write, job: StoredJob) -> None:
    amend(transaction, job, lease_until=_clock(transaction) + LEASE_SECONDS * 1000)


def release(transaction: Write, job: StoredJob) -> None:
    """Hand a job back, for the next worker to start at once."""
    amend(transaction, job, status="queued", stage=None, lease_until=None)


def record_death(transaction: Write, job: StoredJob, cause: str) -> None:
    """Fail a job whose process has died. An import only loses its lease, so that it is claimed again."""
    if job.must_complete:
        amend(transaction, job, lease_until=0, error=cause)
    else:
        finish(transaction, job, "failed", error=cause)


def finish(
    transaction: Write,
    job: StoredJob,
    status: Status,
    result: Mapping[str, Any] | None = None,
    error: str | None = None,
) -> None:
    done = {"progress": 1.0} if status != "failed" else {}
    amend(transaction, job, status=status, result=result, error=error, stage=None, finished=transaction.now, **done)


def cancel(transaction: Write, job_id: str) -> None:
    """Cancel a job that has not ended. An import that has begun is cancelled only if it has had to start again."""
    job = get(transaction, job_id)
    if job.ended and job.status != "cancelled":
        hint = ": undo takes an import back" if job.kind == IMPORT else ""
        raise Conflict(f"nothing was cancelled, since the job has already ended as {job.status}{hint}", "job_ended")
    if not job.ended:
        if job.must_complete and job.attempt == 1:
            raise Conflict("the import has begun to store rows, and will complete", "import_started")
        error = _partly_stored(job) if job.must_complete else None
        _set(transaction, job_id, status="cancelled", stage=None, error=error, finished=transaction.now)
