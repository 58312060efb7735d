"""The second half of an import: move staged parts into the store, each in a short transaction of its own."""

import time
from typing import Any

from app.config import Settings
from app.data.records import EventColumns, RatingColumns
from app.files.importing.undo import PAUSE_SECONDS, undo
from app.files.options import Kind
from app.files.parsing.report import Progress, no_progress
from app.files.scratch import sweep_scratch
from app.store import events, imports, jobs, ratings, records, staging
from app.store.engine.database import Database
from app.store.engine.transaction import Write


def apply(settings: Settings, database: Database, job: jobs.StoredJob, progress: Progress = no_progress) -> None:
    """Run a claimed import or undo job to its end, from wherever an earlier attempt stopped."""
    if "undo" in job.request:
        undo(settings, database, job, progress)
    else:
        _store_parts(database, job, progress)
    tidy(settings, database)


def _store_parts(database: Database, job: jobs.StoredJob, progress: Progress) -> None:
    registered = database.read(imports.find, job.job_id)  # an import queued before an upgrade is not
    number = registered.number if registered else None
    renewed = 0.0
    known_items: dict[str, dict[str, int]] = {}  # by database instance, since a failover may undo numbers
    while True:
        with database.writing() as transaction:
            transaction.expect_bulk()
            if job.request["kind"] != "items":  # whose ids come once each
                transaction.known_items = known_items.setdefault(transaction.instance(), {})
            summary = (jobs.get(transaction, job.job_id).result or {})["summary"]  # an erasure may have edited it
            summary["changed"] = summary["changed"] or 0
            if not (taken := staging.take(transaction, job.request["batch"])):
                if job.request["kind"] in ("ratings", "events"):
                    summary["repeats"] = summary["rows"] - summary["changed"]
                jobs.finish(transaction, job, "succeeded", {"summary": summary})
                break
            part, content = taken
            summary["changed"] += _store(transaction, job.request["kind"], content, number)
            done = (part + 1) / job.request["parts"]
            jobs.amend(transaction, job, progress=round(done, 3), stage="storing", result={"summary": summary})
            if time.monotonic() - renewed > jobs.LEASE_SECONDS / 5:
                jobs.renew(transaction, job)
                renewed = time.monotonic()
        progress(done, "storing")
        time.sleep(PAUSE_SECONDS)


def _store(transaction: Write, kind: Kind, content: dict[str, Any], import_number: int | None) -> int:
    """Store one part, and return how many of its rows changed the store."""
    if kind == "ratings":
        return ratings.upsert(transaction, RatingColumns(**content), import_number)
    if kind == "events":
        return events.insert(transaction, EventColumns(**content), import_number)
    rows = [{"deleted": False, **row} for row in content["rows"]] if kind == "items" else content["rows"]
    return records.revise(transaction, kind, rows, import_number)


def discard(database: Database, batch: str) -> None:
    while database.write(staging.discard_part, batch):
        time.sleep(PAUSE_SECONDS)


def sweep(database: Database) -> None:
    for batch in database.read(staging.unwanted):
        discard(database, batch)


def tidy(settings: Settings, database: Database) -> None:
    """Clear away what cancelled and killed imports left."""
    sweep(database)
    sweep_scratch(settings)
