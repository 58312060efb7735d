"""Lets a restarted service take its own job up again at once, without waiting for the lease to run out.

A worker locks a file named after its attempt, and the system unlocks it when the worker dies. This is only a
shortcut: with no file, as on another machine, the lease decides, and the attempt's number fences either way.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from app.locks import file_lock
from app.store.jobs import StoredJob


class JobLock:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def hold(self, job: StoredJob) -> Iterator[None]:
        with ExitStack() as stack:
            with suppress(OSError):
                shutil.rmtree(self._folder, ignore_errors=True)  # earlier attempts are over, or fenced
                self._folder.mkdir(parents=True)
                stack.enter_context(file_lock(self._path(job)))
            yield

    def orphaned(self, job: StoredJob) -> bool:
        """Whether a worker on this machine started the job, and no longer holds its lock."""
        if self._path(job).exists():
            with suppress(OSError), file_lock(self._path(job), wait=False):
                return True
        return False

    def _path(self, job: StoredJob) -> Path:
        return self._folder / f"{job.job_id}-{job.attempt}"
