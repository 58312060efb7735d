"""The model versions on record, and the pointer to the live one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select, update

from app.data.fields import parse_moment
from app.errors import NotFound, Unavailable
from app.store import state
from app.store.engine.schema import jobs, versions
from app.store.engine.transaction import Read, Write
from app.store.jobs import RETRAIN


class StoredVersion(NamedTuple):
    version: str
    created: int  # when its data was read
    sequence: int
    written: int
    report: dict[str, Any]


class StoredRejection(NamedTuple):
    since: int
    verdict: str


def history(transaction: Read, name: str | None = None) -> list[StoredVersion]:
    """The versions that are kept, newest first."""
    query = select(*(versions.c[field] for field in StoredVersion._fields)).where(~versions.c.expired)
    query = query.order_by(versions.c.number.desc())
    return list(
        map(StoredVersion._make, transaction.execute(query.where(versions.c.version == name) if name else query))
    )


def get(transaction: Read, name: str) -> StoredVersion:
    if not (found := history(transaction, name)):
        raise NotFound("there is no such version; GET /admin/versions lists those that are kept")
    return found[0]


def live(transaction: Read) -> StoredVersion | None:
    name = state.get(transaction).live_version
    return next(iter(history(transaction, name)), None) if name else None


def publish(
    transaction: Write, name: str, trained_on: state.State, report: Mapping[str, Any], read: int | None = None
) -> None:
    """Record a version whose snapshot is on disk, and make it live unless a rollback holds."""
    if not transaction.look_up(state.includes(trained_on.position)):
        # Its rows are numbered for users and items that the store has lost, and whose numbers others now get.
        raise Unavailable("the database has come back from an earlier copy since the training data was read")
    position = {"sequence": trained_on.sequence, "written": trained_on.written, "created": read or transaction.now}
    transaction.execute(insert(versions).values(version=name, report=report, **position))
    if not state.get(transaction).pinned:
        state.put(transaction, live_version=name)


def activate(transaction: Write, name: str) -> None:
    state.put(transaction, live_version=get(transaction, name).version, pinned=True)


def release(transaction: Write) -> None:
    state.put(transaction, pinned=False)


def expire(transaction: Write, names: list[str]) -> None:
    """Take versions out of the history. They stay on record as `expired` until their files are gone."""
    transaction.execute(update(versions).where(versions.c.version.in_(names)).values(expired=True))


def expired(transaction: Read) -> list[str]:
    return list(transaction.execute(select(versions.c.version).where(versions.c.expired)).scalars())


def forget(transaction: Write, names: list[str]) -> None:
    transaction.execute(delete(versions).where(versions.c.version.in_(names)))


def rejection(transaction: Read) -> StoredRejection | None:
    """Whether the quality check has been rejecting retrains since one last succeeded."""
    _, _, result = _last_run(transaction, "succeeded", "rejected")
    since = result.get("rejected_since")
    return StoredRejection(parse_moment(since), result["verdict"]) if since else None


def last_scheduled_run_failed(transaction: Read) -> bool:
    status, request, _ = _last_run(transaction, "succeeded", "rejected", "failed")
    return status == "failed" and "scheduled" in request


def _last_run(transaction: Read, *statuses: str) -> tuple[str | None, dict[str, Any], dict[str, Any]]:
    query = select(jobs.c.status, jobs.c.request, jobs.c.result).order_by(jobs.c.number.desc()).limit(1)
    found = transaction.execute(query.where(jobs.c.kind == RETRAIN, jobs.c.status.in_(statuses))).first()
    return (found.status, found.request, found.result or {}) if found else (None, {}, {})
