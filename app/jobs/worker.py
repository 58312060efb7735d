"""Claims jobs and runs each in a child process, so that no fit can stall or crash the service."""

import logging
import os
import pkgutil
import threading
import time
from contextlib import ExitStack, closing, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from app.config import Settings
from app.errors import NextpickError, Unavailable
from app.jobs.job_lock import JobLock
from app.processes import Child, describe_exit
from app.store import jobs
from app.store.engine.database import Database

_POLL_SECONDS = 0.2
_PAUSE_SECONDS = 1

log = logging.getLogger("nextpick.worker")


class Worker:
    """Runs the jobs of one kind. `task` is the `module:name` of a function (settings, database, job) that ends one."""

    def __init__(self, settings: Settings, database: Database, kind: str, task: str) -> None:
        self._settings, self._database, self._kind, self._task = settings, database, kind, task
        self._job_lock = JobLock(settings.folder() / "running" / kind)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name=f"{kind}-worker", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """End a running job's child, and hand the job back to the queue."""
        self._stopping.set()
        self._thread.join(10)

    def _work(self) -> None:
        while not self._stopping.is_set():
            try:
                if self._database.read(jobs.claimable, self._kind, self._job_lock.orphaned):
                    self._take_job()
                else:
                    self._stopping.wait(_POLL_SECONDS)
            except Unavailable:
                self._stopping.wait(_PAUSE_SECONDS)
            except Exception:
                log.exception("the worker met an error, and goes on")
                self._stopping.wait(_PAUSE_SECONDS)

    def _take_job(self) -> None:
        with ExitStack() as stack:
            with self._database.writing() as transaction:
                if not (job := jobs.claim(transaction, self._kind, self._job_lock.orphaned)):
                    return
                stack.enter_context(self._job_lock.hold(job))  # before the commit, so no other sees it half made
            self._run(job)

    def _run(self, job: jobs.StoredJob) -> None:
        log.info("%s job %s started", job.kind, job.job_id)
        # An import holds the write lock, so starving it would stall every writer.
        child = Child(_run_job, self._settings, self._task, job, low_priority=job.kind != jobs.IMPORT)
        with closing(child), suppress(jobs.LeaseLost):
            self._watch(child.process, job)
        ended = self._database.read(jobs.get, job.job_id)
        log.info("%s job %s %s%s", job.kind, job.job_id, ended.status, f": {ended.error}" if ended.error else "")

    def _watch(self, child: BaseProcess, job: jobs.StoredJob) -> None:
        """Renew the lease while the child runs, and deal with a child that ends before its job has."""
        renewed = time.monotonic()
        while child.exitcode is None and not self._stopping.is_set():
            child.join(_POLL_SECONDS)
            # A renewal can queue behind the child's own last write; the next look then finds the job ended.
            with suppress(Unavailable, jobs.LeaseLost):
                if not self._database.read(jobs.holds, job):
                    if self._database.read(jobs.get, job.job_id).status not in ("cancelled", "running"):
                        child.join(jobs.LEASE_SECONDS)  # it ended the job itself, and may be tidying up
                    return
                if time.monotonic() - renewed > jobs.LEASE_SECONDS / 5:
                    self._database.write(jobs.renew, job)
                    renewed = time.monotonic()
        if child.exitcode is None or child.exitcode == os.EX_TEMPFAIL or self._stopping.is_set():
            child.kill()
            self._database.write(jobs.release, job)
        else:
            self._database.write(jobs.record_death, job, describe_exit(child.exitcode))
        self._stopping.wait(_PAUSE_SECONDS)  # whatever stopped it may not be over


def _run_job(settings: Settings, task: str, job: jobs.StoredJob) -> None:
    with suppress(OSError):  # when Linux runs out of memory, it is to end this process and not one that serves
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        with suppress(jobs.LeaseLost):
            _attempt(settings, task, job)
    except Unavailable as error:
        log.warning("%s job %s will start again: %s", job.kind, job.job_id, error)
        raise SystemExit(os.EX_TEMPFAIL) from None


def _attempt(settings: Settings, task: str, job: jobs.StoredJob) -> None:
    database = Database(settings)
    try:
        pkgutil.resolve_name(task)(settings, database, job)
    except jobs.LeaseLost:
        raise
    except Exception as error:
        temporary = isinstance(error, Unavailable) or (job.must_complete and isinstance(error, MemoryError))
        if temporary and job.may_restart:
            raise
        database.write(jobs.finish, job, "failed", error=_explained(error))


def _explained(error: Exception) -> str:
    if isinstance(error, NextpickError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"it ran out of memory: {str(error) or 'an allocation failed'}"
    log.exception("the job failed")
    return f"{type(error).__name__}: {error}"
