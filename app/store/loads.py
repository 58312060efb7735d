"""Ratings and events by the time at which they were received, for taking a bad load out."""

from typing import NamedTuple

from app.store import kept_rows, state
from app.store.engine.transaction import Read, Write


class Load(NamedTuple):
    """The rows received from `first` to `last`, both included."""

    table: kept_rows.Table
    first: int
    last: int
    type: str | None = None  # only events of this type


def count(transaction: Read, load: Load) -> int:
    condition, parameters = _condition(load)
    return int(transaction.scalar(f"SELECT count(*) FROM {load.table} WHERE {condition}", *parameters))


class Scan(NamedTuple):
    """The users who have rows of a load. They are found beforehand, so that the scan does not hold the write lock."""

    users: list[int]
    sequence: int


def scan(transaction: Read, load: Load) -> Scan:
    condition, parameters = _condition(load)
    found = transaction.sql(f"SELECT DISTINCT user_number FROM {load.table} WHERE {condition}", *parameters)
    return Scan([user for (user,) in found], state.get(transaction).sequence)


def delete(transaction: Write, load: Load, scanned: Scan) -> int:
    """Delete the load's rows, restore what they replaced, and return how many were deleted."""
    condition, parameters = _condition(load)
    # Anyone who has changed since the scan may have such rows too. A row can be kept without a change to its user.
    others = f"SELECT number FROM users WHERE changed > ? UNION ALL SELECT user_number FROM kept_{load.table}"
    found = transaction.sql(f"{others} WHERE {condition}", scanned.sequence, *parameters)
    users = sorted({*scanned.users, *(user for (user,) in found)})
    return kept_rows.take_back(transaction, load.table, f"user_number IN ? AND {condition}", users, *parameters)


def _condition(load: Load) -> tuple[str, list[object]]:
    if load.type:
        return "received BETWEEN ? AND ? AND type = ?", [load.first, load.last, load.type]
    return "received BETWEEN ? AND ?", [load.first, load.last]
