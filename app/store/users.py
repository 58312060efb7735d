"""Users: their attributes, their merging and their erasure."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, func, literal, select

from app.data.records import User, UserFields
from app.errors import InvalidInput, NotFound
from app.store import kept_rows, records, staging
from app.store.engine import schema
from app.store.engine.transaction import Read, Write
from app.store.numbering import find_user, touch_users, user_numbers
from app.store.records import beyond, mentioning
from app.store.redaction import redact_reports

_MAX_ATTRIBUTES = 256  # as in a posted record, so that a merged user can be exported and imported again


class StoredUser(NamedTuple):
    number: int
    user_id: str
    attributes: dict[str, Any] | None
    ignored: bool


class Activity(NamedTuple):
    place: int  # from 1, for the busiest
    user: StoredUser
    ratings: int
    events: int


def upsert(transaction: Write, rows: Sequence[User]) -> None:
    """Change only the fields given."""
    records.revise(transaction, "users", rows)


def replace(transaction: Write, user_id: str, fields: UserFields) -> StoredUser:
    """Replace the user's attributes, unless `fields` only sets `ignored`, which in turn changes only when given.

    So a site that keeps its users' attributes current and an operator who ignores one do not undo each other.
    """
    blank: UserFields = {} if "ignored" in fields else {"attributes": {}}
    records.revise(transaction, "users", [{**blank, **fields, "user_id": user_id}])
    return get(transaction, user_id)


def get(transaction: Read, user_id: str) -> StoredUser:
    if found := _select(transaction, 1, schema.users.c.user_id == user_id):
        return found[0]
    raise NotFound(f"there is no user {user_id!r}", "user_not_found")


def page(transaction: Read, search: str, after: int, limit: int) -> list[StoredUser]:
    """Return a page of the users whose id holds `search`, in order of first mention."""
    users = schema.users.c
    return _select(
        transaction, limit, beyond(users.number, after), users.user_id.is_not(None), mentioning(search, users.user_id)
    )


def busiest(transaction: Read, search: str, after: int, limit: int) -> list[Activity]:
    """Return the users whose id holds `search`, most ratings and events first, from the place after `after`."""
    users = schema.users.c
    ratings, events = (
        select(func.count()).where(table.c.user_number == users.number).scalar_subquery()
        for table in (schema.ratings, schema.events)
    )
    query = (
        select(*(users[name] for name in StoredUser._fields), ratings, events)
        .where(users.user_id.is_not(None), mentioning(search, users.user_id))
        .order_by((ratings + events).desc(), users.number)
    )
    rows = transaction.execute(query.offset(literal(after, BigInteger)).limit(limit))
    return [Activity(place, StoredUser(*row[:-2]), *row[-2:]) for place, row in enumerate(rows, after + 1)]


def count(transaction: Read) -> int:
    return int(transaction.scalar("SELECT count(user_id) FROM users"))


def erase(transaction: Write, user_id: str) -> None:
    """Remove the user's id, attributes, ratings and events, also from imports and from what is kept for undo."""
    transaction.erased = True  # also for a stranger: this may be the retry of an erasure that a crash cut short
    staging.forget_user(transaction, user_id)
    redact_reports(transaction, user_id)
    if number := find_user(transaction, user_id):
        for table in ("ratings", "events", "kept_ratings", "kept_events"):
            transaction.sql(f"DELETE FROM {table} WHERE user_number = ?", number)
        records.remove(transaction, "users", [number])


def merge(transaction: Write, user_id: str, from_user_id: str) -> StoredUser:
    """Give the user the other's history, and the attributes that they lack; then erase the other."""
    if user_id == from_user_id:
        raise InvalidInput("from_user_id: must differ from the user in the path")
    staging.forget_user(transaction, from_user_id, heir=user_id)
    [number] = user_numbers(transaction, [user_id])
    for visitor in _select(transaction, 1, schema.users.c.user_id == from_user_id):
        for table in kept_rows.TABLES:
            kept_rows.move(transaction, table, visitor.number, number)
        own = get(transaction, user_id).attributes or {}
        lacking = (each for each in (visitor.attributes or {}).items() if each[0] not in own)
        gained = {"more_attributes": dict(islice(lacking, max(0, _MAX_ATTRIBUTES - len(own))))}
        ignored = {"ignored": True} if visitor.ignored else {}  # the history that was ignored is now this user's
        records.revise(transaction, "users", [{"user_id": user_id, **gained, **ignored}])
        touch_users(transaction, [number])
    erase(transaction, from_user_id)
    return get(transaction, user_id)


def _select(transaction: Read, limit: int, *conditions: ColumnElement[bool]) -> list[StoredUser]:
    users = schema.users.c
    query = select(*(users[name] for name in StoredUser._fields)).where(*conditions)
    return list(map(StoredUser._make, transaction.execute(query.order_by(users.number).limit(limit))))
