"""The imports that can be undone, and the steps of an undo.

Every row carries the number of the import that wrote it. What to undo is found by reads, which scan whole tables but
hold up no writer, and is then changed by short writes.
"""

from typing import Any, NamedTuple

from app.config import Scale
from app.data.fields import DAY, now
from app.data.records import UndoCounts
from app.errors import Conflict
from app.store import jobs, kept_rows, records, state
from app.store.engine.transaction import Read, Write
from app.store.ratings import USUAL_SCALES

UNDO_DAYS = 7
_EXPIRED_AT_ONCE = 10_000


class Import(NamedTuple):
    number: int
    kind: Any  # "ratings", "events", "items" or "users"
    created: int


def register(transaction: Write, job_id: str, kind: str, picked_scale: Scale | None) -> None:
    """Record a queued import, so that it can be undone."""
    transaction.sql(
        """INSERT INTO imports (number, job_id, kind, created, picked_scale, undone)
        SELECT number, job_id, ?, created, ?, false FROM jobs WHERE job_id = ?""",
        kind,
        str(picked_scale or ""),
        job_id,
    )


def find(transaction: Read, job_id: str) -> Import | None:
    rows = transaction.sql("SELECT number, kind, created FROM imports WHERE job_id = ?", job_id).fetchall()
    return Import(*rows[0]) if rows else None


def _undoable(transaction: Read, job_id: str) -> Import:
    found = find(transaction, job_id)
    if not found or now() - found.created > UNDO_DAYS * DAY:
        if not found:
            jobs.get(transaction, job_id)  # raises if there is no such job
        raise Conflict(f"only an import of the last {UNDO_DAYS} days can be undone", "not_undoable")
    if any(job.job_id == job_id for job in jobs.unfinished(transaction, jobs.IMPORT)):
        raise Conflict("the import has not ended: wait for it, or cancel it if it is still queued", "not_undoable")
    return found


def submit_undo(transaction: Write, job_id: str) -> jobs.StoredJob:
    """Queue the undo of an import. It shares the imports' queue, so that the two never run at once."""
    _undoable(transaction, job_id)
    return jobs.submit(transaction, jobs.IMPORT, {"batch": None, "undo": job_id})


def preview_undo(transaction: Read, job_id: str) -> UndoCounts:
    """Return what an undo would do, or raise if the import cannot be undone."""
    return count(transaction, _undoable(transaction, job_id))


def count(transaction: Read, undone: Import) -> UndoCounts:
    """Return what undoing the import does."""
    removed = {kind: unnamed(transaction, kind, undone.number) for kind in records.BLANK}
    if undone.kind in kept_rows.TABLES:
        deleted = transaction.scalar(f"SELECT count(*) FROM {undone.kind} WHERE import_number = ?", undone.number)
        restored = kept_rows.count_restorable(transaction, undone.kind, undone.number)
    else:
        deleted, restored = 0, len(owners(transaction, undone).keys() - removed[undone.kind])
    return UndoCounts(deleted=deleted, restored=restored, users=len(removed["users"]), items=len(removed["items"]))


def mark_undone(transaction: Write, undone: Import) -> None:
    transaction.sql("UPDATE imports SET undone = true WHERE number = ?", undone.number)


def owners(transaction: Read, undone: Import) -> dict[int, int]:
    """Return the users, or for an import of items the items, that have rows of the import, and how many each has."""
    if undone.kind in kept_rows.TABLES:
        tables = undone.kind, f"kept_{undone.kind}"
        rows = " UNION ALL ".join(f"SELECT user_number AS owner, import_number FROM {table}" for table in tables)
    else:
        rows = "SELECT record_number AS owner, import_number FROM revisions"
    query = f"SELECT owner, count(*) FROM ({rows}) AS held WHERE import_number = ? GROUP BY owner ORDER BY owner"
    return dict(transaction.sql(query, undone.number).fetchall())


def take_back(transaction: Write, undone: Import, numbers: list[int]) -> None:
    """Undo the import for some of its `owners`."""
    if undone.kind in kept_rows.TABLES:
        kept_rows.take_back(transaction, undone.kind, "user_number IN ? AND import_number = ?", numbers, undone.number)
    else:
        records.take_back(transaction, undone.kind, numbers, undone.number)


def unnamed(transaction: Read, kind: records.Kind, import_number: int) -> list[int]:
    """Return the users or items that nothing names but that import, and others that were undone."""
    query = f"""SELECT number FROM {kind}
        WHERE import_number IN (SELECT number FROM imports WHERE undone OR number = ?)"""
    if not (candidates := {number for (number,) in transaction.sql(query, import_number)}):
        return []
    by_others = "coalesce(import_number, 0) <> ?"
    query = f"SELECT record_number FROM revisions WHERE kind = ? AND {by_others}"
    candidates.difference_update(number for (number,) in transaction.sql(query, kind, import_number))
    for table in (*kept_rows.TABLES, "kept_ratings", "kept_events"):
        query = f"SELECT DISTINCT {kind[:-1]}_number FROM {table} WHERE {by_others}"
        candidates.difference_update(number for (number,) in transaction.sql(query, import_number))
    return sorted(candidates)


def remove_unnamed(transaction: Write, kind: records.Kind, numbers: list[int], sequence: int) -> None:
    """Remove users or items that were `unnamed` at that sequence, unless a write has named them since."""
    query = f"SELECT number FROM {kind} WHERE number IN ? AND import_number IS NOT NULL"
    unused = {number for (number,) in transaction.sql(query, numbers)}
    for table in kept_rows.TABLES:
        query = f"""SELECT DISTINCT {kind[:-1]}_number FROM {table}
            WHERE user_number IN (SELECT number FROM users WHERE changed > ?)"""
        unused.difference_update(number for (number,) in transaction.sql(query, sequence))
    if unused:
        records.remove(transaction, kind, sorted(unused))


def reconsider_scale(transaction: Write) -> None:
    """If an undone import picked the scale, take the smallest usual one that holds the ratings left, or none."""
    current = state.get(transaction).scale
    if not transaction.scalar("SELECT 1 FROM imports WHERE undone AND picked_scale = ?", str(current)):
        return
    scale = None
    if span := state.rating_span(transaction):
        scale = next(each for each in (*USUAL_SCALES, current) if each.low <= span.low and span.high <= each.high)
    low, high = scale or (None, None)
    state.put(transaction, scale_low=low, scale_high=high)
    transaction.sql("UPDATE imports SET picked_scale = ? WHERE picked_scale = ?", str(scale or ""), str(current))
    transaction.mark_changed()


def expire_some(transaction: Write) -> bool:
    """Remove a part of what has been kept for undo too long, and return whether there may be more."""
    if any("undo" in job.request for job in jobs.unfinished(transaction, jobs.IMPORT)):
        return False
    before = transaction.now - UNDO_DAYS * DAY
    transaction.sql("DELETE FROM imports WHERE created < ?", before)
    keys = {"kept_ratings": "number", "kept_events": "number", "revisions": "kind, record_number, position"}
    return any(
        transaction.sql(
            f"DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE kept < ? LIMIT {_EXPIRED_AT_ONCE})",
            before,
        ).rowcount
        for table, key in keys.items()
    )
