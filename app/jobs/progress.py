"""A running job's progress, written to its row."""

import time
from contextlib import suppress

from app.errors import Unavailable
from app.store import jobs
from app.store.engine.database import Database

_MIN_SECONDS = 0.25


class Progress:
    def __init__(self, database: Database, job: jobs.StoredJob) -> None:
        self._database, self._job = database, job
        self._reported = 0.0

    def __call__(self, fraction: float, stage: str) -> None:
        if time.monotonic() - self._reported >= _MIN_SECONDS:
            with suppress(Unavailable):  # a fit can outlast an outage
                self._database.write(jobs.amend, self._job, progress=round(fraction, 3), stage=stage)
            self._reported = time.monotonic()
