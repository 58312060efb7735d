"""Views, plays and purchases."""

from collections.abc import Sequence
from typing import NamedTuple

from app.data.records import Event
from app.store import schema
from app.store.dialect import Columns
from app.store.numbering import find_user, item_numbers, touch_users, user_numbers
from app.store.transaction import Read, Write


class StoredEvent(NamedTuple):
    number: int
    item_id: str
    type: str
    timestamp: int | None
    weight: float
    event_id: str | None


def add(transaction: Write, rows: Sequence[Event], undated: int | None = None) -> None:
    """Store those that are not repeats. `undated` is the time of a row that gives none."""
    if not rows:
        return
    users = user_numbers(transaction, [row["user_id"] for row in rows])
    stated = [row.get("timestamp") for row in rows]
    columns: Columns = {
        "user_number": users,
        "item_number": item_numbers(transaction, [row["item_id"] for row in rows]),
        "type": [row["type"] for row in rows],
        "timestamp": [undated if time is None else time for time in stated],
        "stated": stated,
        "weight": [row.get("weight") or 1.0 for row in rows],
        "event_id": [row.get("event_id") for row in rows],
        "received": [transaction.now] * len(rows),
    }
    if written := transaction.insert(schema.events, columns, "ON CONFLICT DO NOTHING"):
        transaction.written += written
        touch_users(transaction, users)


def page(transaction: Read, user_id: str, after: int, limit: int) -> list[StoredEvent]:
    """The user's events in order of arrival."""
    rows = transaction.sql(
        """SELECT events.number, item_id, type, timestamp, weight, event_id
        FROM events JOIN items ON items.number = item_number
        WHERE user_number = ? AND events.number > ? ORDER BY events.number LIMIT ?""",
        find_user(transaction, user_id) or 0,
        after,
        limit,
    )
    return list(map(StoredEvent._make, rows))
