"""Replacing a live version whose files are lost or damaged, or whose models an upgrade has outdated."""

import logging

from app.errors import SnapshotError
from app.snapshots.folder import Snapshots
from app.store import jobs, state
from app.store.engine.database import Database
from app.store.engine.transaction import Read

log = logging.getLogger("nextpick.scheduler")


def retrain_if_unusable(database: Database, snapshots: Snapshots) -> None:
    """Queue a retrain, though no data has changed, unless the live version loads whole."""
    if not (version := database.read(_replaceable)):
        return
    try:
        if not (outdated := snapshots.load(version).outdated):
            return
        reason = f"model version {version} has {', '.join(outdated)} in the form of another release"
    except SnapshotError as error:
        reason = str(error)
    with database.writing() as transaction:
        if _replaceable(transaction) == version:
            log.warning("%s; retraining", reason)
            jobs.submit(transaction, jobs.RETRAIN, {})


def _replaceable(transaction: Read) -> str | None:
    """The live version, unless a rollback holds it, a retrain is on its way, or there is nothing to train on."""
    current = state.get(transaction)
    if current.pinned or jobs.unfinished(transaction, jobs.RETRAIN) or not state.has_interactions(transaction):
        return None
    return current.live_version
