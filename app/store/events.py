"""Views, plays and purchases."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from app.data.list_ids import origin_in
from app.data.records import FIRST_MARK, MARKS, Event, EventColumns
from app.store import bulk_loads, history, kept_rows
from app.store.engine import schema
from app.store.engine.transaction import Read, Write
from app.store.numbering import find_user, origin_column, pair_numbers, touch_users

_BEFORE = "coalesce(timestamp, received) < ?"
_TESTS = {
    "item_id": "item_number = (SELECT number FROM items WHERE item_id = ?)",
    "type": "type = ?",
    "event_id": "event_id = ?",
    "order_id": "order_id = ?",
}


class StoredEvent(NamedTuple):
    position: int
    item_id: str
    type: str
    timestamp: int | None
    weight: float
    event_id: str | None
    order_id: str | None
    value: float | None
    list_id: str | None
    title: str | None


def post(transaction: Write, requests: Sequence[Sequence[Event]]) -> int:
    """Store the events of some requests, the undated ones at the present time. Returns how many were new."""
    rows = [row for request in requests for row in request]
    return add(transaction, rows, transaction.now, bulk_loads.flags(transaction, requests))


def add(transaction: Write, rows: Sequence[Event], undated: int | None = None, bulk: Sequence[bool | None] = ()) -> int:
    """Store the events that are not repeats, and return how many. `undated` is the time of a row that gives none."""
    # Each row without a time gets a mark of its own, which an export carries: an import then neither counts it
    # again nor takes it for a repeat of another from the same millisecond.
    first = FIRST_MARK + secrets.randbelow(MARKS - len(rows))
    stated = [row.get("timestamp") for row in rows]
    batch = EventColumns(
        [row["user_id"] for row in rows],
        [row["item_id"] for row in rows],
        [row["type"] for row in rows],
        [undated if time is None else time for time in stated],
        [row.get("weight") or 1.0 for row in rows],
        [row.get("event_id") for row in rows],
        [mark if time is None else time for mark, time in enumerate(stated, first)],
        [row.get("order_id") for row in rows],
        [row.get("value") for row in rows],
        bulk,
        [row.get("list_id") for row in rows],
    )
    return insert(transaction, batch)


def insert(transaction: Write, batch: EventColumns, import_number: int | None = None) -> int:
    """Store the events that are not repeats, and return how many."""
    if not batch.user_ids:
        return 0
    users, items = pair_numbers(transaction, batch.user_ids, batch.item_ids, import_number)
    columns: dict[str, Sequence[Any]] = {
        "user_number": users[:],
        "item_number": items[:],
        "type": batch.types[:],
        "timestamp": batch.timestamps[:],
        "stated": batch.stated[:],
        "weight": batch.weights[:],
        "received": [transaction.now] * len(users),
    }
    if any(event_ids := batch.event_ids[:]):
        columns["event_id"] = event_ids
        columns["stated"] = [None if id_ else time for id_, time in zip(event_ids, columns["stated"], strict=True)]
    if any(order_ids := batch.order_ids[:]):
        columns["order_id"] = [order_id or "" for order_id in order_ids]
    if (values := batch.values[:]).count(None) < len(values):
        columns["value"] = values
    if any(bulk := batch.bulk[:]):
        columns["bulk"] = bulk
    if any(list_ids := batch.list_ids[:]):
        columns["list_id"], columns["list_origin"] = list_ids, list(map(origin_in, list_ids))
    columns |= origin_column(transaction, len(users), import_number)
    if written := transaction.insert(schema.events, columns, "ON CONFLICT DO NOTHING"):
        transaction.written += written
        touch_users(transaction, users.values, only_added=not import_number)
    if written < len(users):
        kept_rows.keep_dropped(transaction, "events", columns, import_number)
    return written


def delete(transaction: Write, user_id: str, tests: Mapping[str, str]) -> int:
    """Delete the user's events that have all those values, by the names in `_TESTS`, and return how many."""
    condition = " AND ".join(_TESTS[name] for name in tests)
    return kept_rows.delete(transaction, "events", find_user(transaction, user_id) or 0, condition, *tests.values())


def older_than(transaction: Read, moment: int, after: int, limit: int) -> list[int]:
    """Return the next numbers, from above `after`, of the events that happened before that moment."""
    query = f"SELECT number FROM events WHERE number > ? AND {_BEFORE} ORDER BY number LIMIT ?"
    return [number for (number,) in transaction.sql(query, after, moment, limit)]


def expire(transaction: Write, moment: int, numbers: list[int]) -> None:
    """Delete those events for good, if they happened before that moment: SQLite may have used a number again."""
    rows = f"FROM events WHERE number IN ? AND {_BEFORE}"
    if users := [user for (user,) in transaction.sql(f"SELECT DISTINCT user_number {rows}", numbers, moment)]:
        transaction.sql(f"DELETE FROM kept_events WHERE user_number IN ? AND {_BEFORE}", users, moment)
        transaction.sql(f"DELETE {rows}", numbers, moment)
        touch_users(transaction, users)


def page(transaction: Read, user_id: str, after: int, limit: int, newest_first: bool = False) -> list[StoredEvent]:
    """Return a page of the user's events, by default in order of arrival."""
    columns = "item_id, type, timestamp, weight, event_id, nullif(order_id, ''), value, list_id, title"
    rows = history.page(transaction, "events", "events.number", columns, user_id, after, limit, newest_first)
    return list(map(StoredEvent._make, rows))
