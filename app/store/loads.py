"""Ratings and events by the time at which they were received, for taking a bad load out."""

from typing import NamedTuple

from app.store import holders, kept_rows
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


def users_of(transaction: Read, load: Load) -> holders.Holders:
    condition, parameters = _condition(load)
    return holders.find(transaction, (load.table, f"kept_{load.table}"), condition, *parameters)


def delete(transaction: Write, load: Load, users: holders.Holders) -> int:
    """Delete the load's rows, restore what they replaced, and return how many were deleted."""
    condition, parameters = _condition(load)
    numbers = users.by_now(transaction)
    return kept_rows.take_back(transaction, load.table, f"user_number IN ? AND {condition}", numbers, *parameters)


def _condition(load: Load) -> tuple[str, list[object]]:
    if load.type:
        return "received BETWEEN ? AND ? AND type = ?", [load.first, load.last, load.type]
    return "received BETWEEN ? AND ?", [load.first, load.last]
