"""Claims jobs and runs each in a child process, so that no fit can stall or crash the service."""

import logging
import multiprocessing
import os
import pkgutil
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from app.config import Settings
from app.errors import NextpickError, Unavailable
from app.jobs.job_lock import JobLock
from app.logs import configure_logging
from app.processes import become_child
from app.store import jobs
from app.store.engine.database import Database

_POLL_SECONDS, _EAGER_POLL_SECONDS = 0.2, 0.04
_PAUSE_SECONDS = 1

log = logging.getLogger("nextpick.worker")


class Worker:
    """`task` names a function (settings, database, job), as `module:name`, that ends the job itself.

    While `expects` says that a job is on its way, a child stands ready for it, with its libraries loaded.
    """

    def __init__(
        self, settings: Settings, database: Database, kind: str, task: str, expects: Callable[[], bool]
    ) -> None:
        self._settings, self._database, self._kind, self._task = settings, database, kind, task
        self._expects = expects
        self._ready: tuple[BaseProcess, Connection] | None = None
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
                expected = self._expects()  # first, since it ends only once the job is queued
                if self._database.read(jobs.claimable, self._kind, self._job_lock.orphaned):
                    self._take_job()
                elif expected:
                    self._ready_child()
                    self._stopping.wait(_EAGER_POLL_SECONDS)
                else:
                    self._end_child()
                    self._stopping.wait(_POLL_SECONDS)
            except Unavailable:
                self._stopping.wait(_PAUSE_SECONDS)
            except Exception:
                log.exception("the worker met an error, and goes on")
                self._stopping.wait(_PAUSE_SECONDS)
        self._end_child()

    def _ready_child(self) -> tuple[BaseProcess, Connection]:
        if not self._ready:
            context = multiprocessing.get_context("spawn")
            theirs, ours = context.Pipe(duplex=False)
            child = context.Process(target=_child, args=(self._settings, self._kind, self._task, theirs))
            with theirs:
                child.start()
            self._ready = child, ours
        return self._ready

    def _end_child(self) -> None:
        if self._ready:
            (child, pipe), self._ready = self._ready, None
            child.kill()
            child.join()
            pipe.close()

    def _take_job(self) -> None:
        with ExitStack() as stack:
            with self._database.writing() as transaction:
                if not (job := jobs.claim(transaction, self._kind, self._job_lock.orphaned)):
                    return
                stack.enter_context(self._job_lock.at(job))  # before the commit, so no other sees it half made
            self._run(job)

    def _run(self, job: jobs.Job) -> None:
        log.info("%s job %s started", job.kind, job.job_id)
        child, pipe = self._ready_child()
        try:
            with suppress(BrokenPipeError):  # its death is dealt with like any other
                pipe.send(job)
            with suppress(jobs.LeaseLost):
                self._watch(child, job)
        finally:
            self._end_child()
        ended = self._database.read(jobs.get, job.job_id)
        log.info("%s job %s %s%s", job.kind, job.job_id, ended.status, f": {ended.error}" if ended.error else "")

    def _watch(self, child: BaseProcess, job: jobs.Job) -> None:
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
        if child.exitcode in (None, os.EX_TEMPFAIL) or job.must_complete or self._stopping.is_set():
            child.kill()
            self._database.write(jobs.release, job)
            self._stopping.wait(_PAUSE_SECONDS)  # whatever stopped it may not be over
        else:
            self._database.write(jobs.finish, job, "failed", error=_cause_of_death(child.exitcode or 0))


def _cause_of_death(exit_code: int) -> str:
    if exit_code >= 0:
        return f"its process ended with exit code {exit_code}; see the worker's log"
    hint = ", as happens when the machine runs out of memory" if -exit_code == signal.SIGKILL else ""
    return f"its process was killed by {signal.Signals(-exit_code).name}{hint}"


def _child(settings: Settings, kind: str, task: str, pipe: Connection) -> None:
    parent = multiprocessing.parent_process()
    assert parent
    # An import holds the write lock, so starving it would stall every writer.
    become_child(parent.sentinel, low_priority=kind != jobs.IMPORT)
    with suppress(OSError):  # when Linux runs out of memory, it is to end this process and not one that serves
        Path("/proc/self/oom_score_adj").write_text("1000")
    configure_logging()
    with suppress(Exception):  # the attempt meets the same fault, and can put it in the job
        pkgutil.resolve_name(task)
    try:
        job: jobs.Job = pipe.recv()
    except EOFError:  # the worker has died
        return
    try:
        with suppress(jobs.LeaseLost):
            _attempt(settings, task, job)
    except Unavailable as error:
        log.warning("%s job %s will start again: %s", job.kind, job.job_id, error)
        raise SystemExit(os.EX_TEMPFAIL) from None


def _attempt(settings: Settings, task: str, job: jobs.Job) -> None:
    database = Database(settings)
    try:
        pkgutil.resolve_name(task)(settings, database, job)
    except jobs.LeaseLost:
        raise
    except Exception as error:
        passing = isinstance(error, Unavailable) or (job.must_complete and isinstance(error, MemoryError))
        if passing and job.may_restart:
            raise
        database.write(jobs.finish, job, "failed", error=_explained(error))


def _explained(error: Exception) -> str:
    if isinstance(error, NextpickError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"it ran out of memory: {str(error) or 'an allocation failed'}"
    log.exception("the job failed")
    return f"{type(error).__name__}: {error}"
