"""Users: their attributes, their merging and their erasure."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select

from app.data.records import User, UserFields
from app.errors import InvalidInput, NotFound
from app.store import staging
from app.store.engine import schema
from app.store.engine.transaction import Read, Write
from app.store.numbering import find_user, touch_users, user_numbers
from app.store.ratings import NEWEST_WINS
from app.store.records import beyond, mentioning, revise
from app.store.redaction import redact_reports

_MAX_ATTRIBUTES = 256  # as in a posted record, so that a merged user can be exported and imported again
_COPY_RATINGS = f"""INSERT INTO ratings (user_number, item_number, rating, timestamp, weight, received, bulk)
SELECT ?, item_number, rating, timestamp, coalesce(weight, 1), received, bulk FROM ratings AS theirs
WHERE user_number = ? AND NOT EXISTS (
    SELECT 1 FROM ratings AS held WHERE held.user_number = ? AND held.item_number = theirs.item_number
    AND (held.timestamp = theirs.timestamp OR coalesce(held.timestamp, theirs.timestamp) IS NULL)
    AND held.received > theirs.received)
{NEWEST_WINS}"""
_MOVE_EVENTS = """UPDATE events SET user_number = ? WHERE user_number = ? AND NOT EXISTS (
    SELECT 1 FROM events AS held WHERE held.user_number = ?
    AND held.item_number = events.item_number AND held.type = events.type
    AND (held.event_id = events.event_id OR held.stated = events.stated))"""


class StoredUser(NamedTuple):
    number: int
    user_id: str
    attributes: dict[str, Any] | None


def upsert(transaction: Write, rows: Sequence[User]) -> None:
    """Change only the fields given."""
    numbers = user_numbers(transaction, [row["user_id"] for row in rows])
    revise(transaction, schema.users, {"attributes": {}}, numbers, rows)


def replace(transaction: Write, user_id: str, fields: UserFields) -> StoredUser:
    upsert(transaction, [{"user_id": user_id, "attributes": fields.get("attributes", {})}])
    return get(transaction, user_id)


def get(transaction: Read, user_id: str) -> StoredUser:
    if found := _select(transaction, 1, schema.users.c.user_id == user_id):
        return found[0]
    raise NotFound(f"there is no user {user_id!r}", "user_not_found")


def page(transaction: Read, search: str, after: int, limit: int) -> list[StoredUser]:
    """In order of first mention, those whose id holds `search`."""
    users = schema.users.c
    return _select(
        transaction, limit, beyond(users.number, after), users.user_id.is_not(None), mentioning(search, users.user_id)
    )


def count(transaction: Read) -> int:
    return int(transaction.scalar("SELECT count(user_id) FROM users"))


def erase(transaction: Write, user_id: str) -> None:
    """Only the number stays, never to be used again: if the id returns, it is a stranger to every model version."""
    transaction.erased = True  # also for a stranger: this may be the retry of an erasure that a crash cut short
    staging.forget_user(transaction, user_id)
    redact_reports(transaction, user_id)
    if number := find_user(transaction, user_id):
        for table in ("ratings", "events", "kept_ratings", "kept_events"):
            transaction.sql(f"DELETE FROM {table} WHERE user_number = ?", number)
        transaction.sql(
            "UPDATE users SET user_id = NULL, attributes = NULL, changed = ? WHERE number = ?",
            transaction.mark_changed(),
            number,
        )


def merge(transaction: Write, user_id: str, from_user_id: str) -> StoredUser:
    """Give the user the other's history, and the attributes that they lack; then erase the other."""
    if user_id == from_user_id:
        raise InvalidInput("from_user_id: must differ from the user in the path")
    staging.forget_user(transaction, from_user_id, heir=user_id)
    [number] = user_numbers(transaction, [user_id])
    for visitor in _select(transaction, 1, schema.users.c.user_id == from_user_id):
        transaction.sql(_COPY_RATINGS, number, visitor.number, number)
        transaction.sql(_MOVE_EVENTS, number, visitor.number, number)
        own = get(transaction, user_id).attributes or {}
        attributes = dict(islice((own | (visitor.attributes or {}) | own).items(), _MAX_ATTRIBUTES))
        upsert(transaction, [{"user_id": user_id, "attributes": attributes}])
        touch_users(transaction, [number])
    erase(transaction, from_user_id)
    return get(transaction, user_id)


def _select(transaction: Read, limit: int, *conditions: ColumnElement[bool]) -> list[StoredUser]:
    users = schema.users.c
    query = select(users.number, users.user_id, users.attributes).where(*conditions)
    return list(map(StoredUser._make, transaction.execute(query.order_by(users.number).limit(limit))))
