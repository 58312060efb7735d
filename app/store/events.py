"""Views, plays and purchases."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from app.data.records import FIRST_MARK, MARKS, Event, EventColumns
from app.store.engine import schema
from app.store.engine.dialect import Columns
from app.store.engine.transaction import Read, Write
from app.store.numbering import find_user, pair_numbers, touch_users


class StoredEvent(NamedTuple):
    number: int
    item_id: str
    type: str
    timestamp: int | None
    weight: float
    event_id: str | None
    title: str | None


def add(transaction: Write, rows: Sequence[Event], undated: int | None = None) -> None:
    """Store those that are not repeats. `undated` is the time of a row that gives none."""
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
    )
    insert(transaction, batch)


def insert(transaction: Write, batch: EventColumns) -> None:
    if not batch.user_ids:
        return
    users, items = pair_numbers(transaction, batch.user_ids, batch.item_ids)
    columns: Columns = {
        "user_number": users,
        "item_number": items,
        "type": batch.types,
        "timestamp": batch.timestamps,
        "stated": batch.stated,
        "weight": batch.weights,
        "event_id": batch.event_ids,
        "received": [transaction.now] * len(users),
    }
    plain = {name: column[:] for name, column in columns.items()}
    if written := transaction.insert(schema.events, plain, "ON CONFLICT DO NOTHING"):
        transaction.written += written
        touch_users(transaction, users.values)


def page(transaction: Read, user_id: str, after: int, limit: int) -> list[StoredEvent]:
    """The user's events in order of arrival."""
    rows = transaction.sql(
        """SELECT events.number, item_id, type, timestamp, weight, event_id, title
        FROM events JOIN items ON items.number = item_number
        WHERE user_number = ? AND events.number > ? ORDER BY events.number LIMIT ?""",
        find_user(transaction, user_id) or 0,
        after,
        limit,
    )
    return list(map(StoredEvent._make, rows))
