"""The job that undoes an import, in short transactions. Every step can be repeated, so it survives a kill."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from app.config import Settings
from app.files.parsing.report import Progress
from app.store import imports, jobs, records, state
from app.store.engine.database import Database
from app.store.engine.transaction import Write

PAUSE_SECONDS = 0.001  # locks are not fair: without a pause, a job would take the write lock again at once
STEP_ROWS, STEP_RECORDS = 2500, 1000  # live writes wait while a step is stored


def undo(settings: Settings, database: Database, job: jobs.StoredJob, progress: Progress) -> None:
    """Run a claimed undo job to its end."""

    @contextmanager
    def step(done: float) -> Iterator[Write]:
        with database.writing() as transaction:
            jobs.amend(transaction, job, progress=round(done, 3), stage="undoing", result=result)
            jobs.renew(transaction, job)
            yield transaction
        progress(done, "undoing")
        time.sleep(PAUSE_SECONDS)

    undone = database.read(imports.find, job.request["undo"])
    assert undone  # nothing expires while an undo is open
    result = job.result or {"undo": database.read(imports.count, undone)}
    with step(0) as transaction:
        imports.mark_undone(transaction, undone)
    while owners := database.read(imports.owners, undone):  # again, since a merge may have moved rows meanwhile
        for numbers, done in _in_steps(owners):
            with step(done) as transaction:
                imports.take_back(transaction, undone, numbers)
    for kind in records.BLANK:
        with database.reading() as reader:
            sequence, unnamed = state.get(reader).sequence, imports.unnamed(reader, kind, undone.number)
        for start in range(0, len(unnamed), STEP_RECORDS):
            with step(1) as transaction:
                imports.remove_unnamed(transaction, kind, unnamed[start : start + STEP_RECORDS], sequence)
    with database.writing() as transaction:
        if undone.kind == "ratings" and not settings.rating_scale:
            imports.reconsider_scale(transaction)
        jobs.finish(transaction, job, "succeeded", result)


def _in_steps(row_counts: Mapping[int, int]) -> Iterator[tuple[list[int], float]]:
    """Yield the keys in groups small enough for one transaction, each with the share done after it."""
    numbers, rows = [], 0
    for seen, (number, count) in enumerate(row_counts.items(), 1):
        numbers.append(number)
        rows += count
        if rows >= STEP_ROWS or len(numbers) >= STEP_RECORDS or seen == len(row_counts):
            yield numbers, seen / len(row_counts)
            numbers, rows = [], 0
