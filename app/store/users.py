"""Users: their attributes, their merging and their erasure."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Select, func, select

from app.data.records import User, UserFields
from app.errors import InvalidInput, NotFound
from app.store import exposures, kept_rows, records, staging
from app.store.engine import schema
from app.store.engine.transaction import Read, Write
from app.store.numbering import find_user, touch_users, user_numbers
from app.store.redaction import redact_reports
from app.store.search import best_first, cursor_value, mentioning

_MAX_ATTRIBUTES = 256  # as in a posted record, so that a merged user can be exported and imported again


class StoredUser(NamedTuple):
    number: int
    user_id: str
    attributes: dict[str, Any] | None
    ignored: bool


class Activity(NamedTuple):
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
    if found := _find(transaction, user_id):
        return found
    raise NotFound(f"there is no user {user_id!r}", "user_not_found")


def ids_of(transaction: Read, numbers: list[int]) -> dict[int, str]:
    """Return those users' ids by number, without the erased."""
    rows = transaction.sql("SELECT number, user_id FROM users WHERE number IN ? AND user_id IS NOT NULL", numbers)
    return dict(rows.fetchall())


def page(transaction: Read, search: str, after: int, limit: int) -> list[StoredUser]:
    """Return a page of the users whose id holds `search`, in order of first mention."""
    number = schema.users.c.number
    query = _select(transaction, search).where(number > cursor_value(after)).order_by(number)
    return list(map(StoredUser._make, transaction.execute(query.limit(limit))))


def best_matches(transaction: Read, search: str, offset: int, limit: int) -> list[StoredUser]:
    """Return a page of the users whose id holds `search`, the closest match first."""
    users = schema.users.c
    query = _select(transaction, search).order_by(*best_first(transaction, search, [users.user_id]), users.number)
    return list(map(StoredUser._make, transaction.execute(query.offset(cursor_value(offset)).limit(limit))))


def busiest(transaction: Read, search: str, offset: int, limit: int) -> list[Activity]:
    """Return a page of the users whose id holds `search`, most ratings and events first."""
    number = schema.users.c.number
    ratings, events = (
        select(func.count()).where(table.c.user_number == number).scalar_subquery()
        for table in (schema.ratings, schema.events)
    )
    query = _select(transaction, search).add_columns(ratings, events).order_by((ratings + events).desc(), number)
    rows = transaction.execute(query.offset(cursor_value(offset)).limit(limit))
    return [Activity(StoredUser(*row[:-2]), *row[-2:]) for row in rows]


def count(transaction: Read) -> int:
    return int(transaction.scalar("SELECT count(user_id) FROM users"))


def erase(transaction: Write, user_id: str, heir_number: int | None = None) -> None:
    """Remove the user's id, attributes, ratings and events, also from imports, experiments and what undo keeps."""
    transaction.erased = True  # also for a stranger: this may be the retry of an erasure that a crash cut short
    staging.forget_user(transaction, user_id)
    redact_reports(transaction, user_id)
    exposures.erase(transaction, user_id, heir_number)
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
    if visitor := _find(transaction, from_user_id):
        for table in kept_rows.TABLES:
            kept_rows.move(transaction, table, visitor.number, number)
        own = get(transaction, user_id).attributes or {}
        lacking = (each for each in (visitor.attributes or {}).items() if each[0] not in own)
        gained = {"more_attributes": dict(islice(lacking, max(0, _MAX_ATTRIBUTES - len(own))))}
        ignored = {"ignored": True} if visitor.ignored else {}  # the history that was ignored is now this user's
        records.revise(transaction, "users", [{"user_id": user_id, **gained, **ignored}])
        touch_users(transaction, [number])
    exposures.merge(transaction, user_id, from_user_id)
    erase(transaction, from_user_id, number)
    return get(transaction, user_id)


def _find(transaction: Read, user_id: str) -> StoredUser | None:
    found = transaction.execute(_select(transaction).where(schema.users.c.user_id == user_id)).first()
    return StoredUser._make(found) if found else None


def _select(transaction: Read, search: str = "") -> Select[*tuple[Any, ...]]:
    users = schema.users.c
    query = select(*(users[name] for name in StoredUser._fields))
    return query.where(users.user_id.is_not(None), mentioning(transaction, search, [users.user_id]))
