"""How long versions are kept. Each holds what its users did, so this is also how long an erasure takes."""

import logging

from app.data.fields import DAY
from app.errors import SnapshotError
from app.snapshots.folder import Snapshots
from app.store import jobs, state, versions
from app.store.engine.database import Database
from app.store.engine.transaction import Write

KEPT = 5
LIFETIME = 29 * DAY  # from the reading of the data; with a sweep every hour, that is within 30 days

log = logging.getLogger("nextpick.training")


def expire(transaction: Write) -> set[str]:
    """Forget old versions, never the live one, and return the names of those that stay."""
    history, live = versions.history(transaction), state.get(transaction).live_version
    young = {each.version for each in history[:KEPT] if transaction.now - each.created < LIFETIME}
    kept = young | {live} if live else young
    versions.forget(transaction, [each.version for each in history if each.version not in kept])
    return kept


def sweep(database: Database, snapshots: Snapshots) -> None:
    """Expire versions, and remove every folder that no version names."""
    try:
        folders = snapshots.names()
    except SnapshotError as error:
        log.warning("old versions stay until the next sweep: %s", error)
        return
    with database.writing() as transaction:
        kept = expire(transaction)
        open_runs = jobs.unfinished(transaction, jobs.RETRAIN)
    # A run writes its folder before its row.
    pending = {label(job) for job in open_runs}
    snapshots.remove([name for name in folders if name not in kept and not any(each in name for each in pending)])


def label(job: jobs.Job) -> str:
    """The end of the name of the version that this attempt at a job makes."""
    return f"-{job.job_id[:6]}{job.attempt}"
