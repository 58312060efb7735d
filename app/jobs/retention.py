"""How long events and versions are kept. A version holds what its users did, so an erasure takes as long."""

import logging
import time
from datetime import UTC, datetime

from app.data.fields import DAY, now
from app.errors import SnapshotError
from app.snapshots.folder import Snapshots
from app.store import events, exposures, imports, jobs, state, versions
from app.store.engine.database import Database
from app.store.engine.transaction import Write

KEPT = 5
LIFETIME = 29 * DAY  # from the reading of the data; with a sweep every hour, that is within 30 days
_EVENTS_AT_ONCE = 2000
_PAUSE_SECONDS = 0.01  # lets other writers in

log = logging.getLogger("nextpick.training")


def expire(transaction: Write) -> set[str]:
    """Expire old versions, never the live one, and return the names of those that stay."""
    history, live = versions.history(transaction), state.get(transaction).live_version
    young = {each.version for each in history[:KEPT] if transaction.now - each.created < LIFETIME}
    kept = young | {live} if live else young
    versions.expire(transaction, [each.version for each in history if each.version not in kept])
    return kept


def sweep(database: Database, snapshots: Snapshots) -> None:
    """Expire versions, and remove this store's folders that no kept version names. Other stores' are left alone.

    What was kept to undo imports expires here too, and so do the notes of recent erasures.
    """
    database.write(exposures.expire_erasures)
    while database.write(imports.expire_some):
        time.sleep(_PAUSE_SECONDS)
    try:
        folders = snapshots.names()
        with database.writing() as transaction:
            kept, expired = expire(transaction), versions.expired(transaction)
            store_id, open_runs = state.get(transaction).store_id, jobs.unfinished(transaction, jobs.RETRAIN)
        ours = [name for name in folders if name in expired or name.removesuffix(".draft").endswith(f"-{store_id}")]
        pending = {_label(job) for job in open_runs}  # a run writes its folder before its row
        snapshots.remove([name for name in ours if name not in kept and not any(each in name for each in pending)])
        if expired and (gone := set(expired) - set(snapshots.names())):
            database.write(versions.forget, list(gone))
    except SnapshotError as error:
        log.warning("old versions stay until the next sweep: %s", error)
        return
    if foreign := sorted(set(folders) - kept - set(ours)):
        log.warning("these model versions are not this store's, so it never removes them: %s", ", ".join(foreign))


def expire_events(database: Database, days: int) -> None:
    """Delete the events that are more than that many days old, in short transactions."""
    moment, after = now() - days * DAY, 0
    while numbers := database.read(events.older_than, moment, after, _EVENTS_AT_ONCE):
        database.write(events.expire, moment, numbers)
        after = numbers[-1]
        time.sleep(_PAUSE_SECONDS)


def version_name(job: jobs.StoredJob, store_id: str) -> str:
    """A name for the version that this attempt at a job makes, which shows whose it is."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}{_label(job)}{store_id}"


def _label(job: jobs.StoredJob) -> str:
    return f"-{job.job_id[:6]}{job.attempt}-"
