"""The model versions on record, and the pointer to the live one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select

from app.store import state
from app.store.schema import versions
from app.store.transaction import Read, Write


class Version(NamedTuple):
    version: str
    created: int
    sequence: int
    written: int
    report: dict[str, Any]


def history(transaction: Read) -> list[Version]:
    """Newest first."""
    query = select(*(versions.c[name] for name in Version._fields)).order_by(versions.c.number.desc())
    return list(map(Version._make, transaction.execute(query)))


def live(transaction: Read) -> Version | None:
    name = state.get(transaction).live_version
    return next((each for each in history(transaction) if each.version == name), None)


def publish(transaction: Write, name: str, trained_on: state.State, report: Mapping[str, Any]) -> None:
    """Record a version whose snapshot is on disk, and make it live."""
    position = {"sequence": trained_on.sequence, "written": trained_on.written}
    transaction.execute(insert(versions).values(version=name, created=transaction.now, report=report, **position))
    state.put(transaction, live_version=name)


def forget(transaction: Write, names: list[str]) -> None:
    transaction.execute(delete(versions).where(versions.c.version.in_(names)))
