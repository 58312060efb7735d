"""The second half of an import: move staged parts into the store, each in a short transaction of its own."""

import time
from typing import Any

from app.config import Settings
from app.data.records import EventColumns, RatingColumns
from app.files.parsing.report import Progress, no_progress
from app.files.scratch import sweep_scratch
from app.store import events, jobs, ratings, staging
from app.store.engine.database import Database
from app.store.engine.transaction import Write
from app.store.feeds import tables

_PAUSE_SECONDS = 0.001  # locks are not fair: without a pause, the importer would take its own again


def apply(settings: Settings, database: Database, job: jobs.Job, progress: Progress = no_progress) -> None:
    """Carry a claimed job to its end, from wherever an earlier attempt stopped."""
    summary = (job.result or {})["summary"]
    summary["changed"], renewed = summary["changed"] or 0, 0.0
    known_items: dict[str, int] = {}
    while True:
        with database.writing() as transaction:
            transaction.expect_bulk()
            transaction.known_items = known_items
            if not (taken := staging.take(transaction, job.request["batch"])):
                jobs.finish(transaction, job, "succeeded", {"summary": summary})
                break
            part, content = taken
            summary["changed"] += _store(transaction, job.request["kind"], content)
            done = (part + 1) / job.request["parts"]
            jobs.amend(transaction, job, progress=round(done, 3), stage="storing", result={"summary": summary})
            if time.monotonic() - renewed > jobs.LEASE_SECONDS / 5:
                jobs.renew(transaction, job)
                renewed = time.monotonic()
        progress(done, "storing")
        time.sleep(_PAUSE_SECONDS)
    tidy(settings, database)


def _store(transaction: Write, kind: str, content: dict[str, Any]) -> int:
    if kind == "ratings":
        ratings.upsert(transaction, RatingColumns(**content))
    elif kind == "events":
        events.insert(transaction, EventColumns(**content))
    else:
        return tables.describe(transaction, kind, content["rows"])
    return transaction.written


def discard(database: Database, batch: str) -> None:
    while database.write(staging.discard_part, batch):
        time.sleep(_PAUSE_SECONDS)


def sweep(database: Database) -> None:
    for batch in database.read(staging.unwanted):
        discard(database, batch)


def tidy(settings: Settings, database: Database) -> None:
    """Clear away what cancelled and killed imports left."""
    sweep(database)
    sweep_scratch(settings)
