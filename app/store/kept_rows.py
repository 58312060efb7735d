"""Ratings and events that another row replaced or kept out, held for a while so that an undo can bring them back.

Each kept row has a stored row with the same identity. When that one is taken back, the best kept row takes its place.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from app.store import state
from app.store.engine import schema
from app.store.engine.transaction import Read, Write
from app.store.numbering import touch_users

Table = Literal["ratings", "events"]
TABLES: tuple[Table, ...] = "ratings", "events"

# Whether the rows `one` and `other` are the same rating or event, as the unique indexes have it.
_SAME_PAIR = "one.user_number = other.user_number AND one.item_number = other.item_number"
_SAME = {
    "ratings": _SAME_PAIR,
    "events": f"""{_SAME_PAIR} AND one.type = other.type AND (one.event_id = other.event_id
        OR (one.stated = other.stated AND one.order_id = other.order_id AND one.weight = other.weight))""",
}
_IDENTITY = {
    "ratings": ("user_number", "item_number"),
    "events": ("user_number", "item_number", "type", "event_id", "stated", "order_id", "weight"),
}
# Ranks the kept rows of one identity: the newest rating wins, and the first of equal events.
_BEST_FIRST = {
    "ratings": "PARTITION BY user_number, item_number ORDER BY timestamp DESC NULLS LAST, received DESC, number DESC",
    "events": """PARTITION BY user_number, item_number, type, event_id, stated,
        CASE WHEN event_id IS NULL THEN order_id END, CASE WHEN event_id IS NULL THEN weight END
        ORDER BY received, number""",
}
_COLUMNS = {
    table: ", ".join(column.name for column in schema.metadata.tables[table].c if column.name != "number")
    for table in TABLES
}


def keep_dropped(
    transaction: Write, table: Table, columns: Mapping[str, Sequence[Any]], import_number: int | None
) -> None:
    """Keep those of the rows just written that were dropped for the row of another import, which may yet be undone."""
    query = "SELECT number FROM imports WHERE kind = ? AND number <> ?"
    if not (others := [number for (number,) in transaction.sql(query, table, import_number or 0)]):
        return
    query = f"SELECT {', '.join(_IDENTITY[table])} FROM {table} WHERE user_number IN ? AND import_number IN ?"
    if not (found := transaction.sql(query, list(set(columns["user_number"])), others).fetchall()):
        return
    held, size = set(map(_identity, found)), len(columns["user_number"])
    given = (columns.get(name) or ["" if name == "order_id" else None] * size for name in _IDENTITY[table])
    if rows := [row for row, values in enumerate(zip(*given, strict=True)) if _identity(values) in held]:
        dropped = {name: [column[row] for row in rows] for name, column in columns.items()}
        transaction.insert(schema.metadata.tables[f"kept_{table}"], dropped | {"kept": dropped["received"]})


def _identity(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Cut the values of the `_IDENTITY` columns short after an event_id, beside which the rest do not count."""
    return values[:4] if len(values) > 2 and values[3] else values


def delete(transaction: Write, table: Table, user: int, condition: str, *parameters: object) -> int:
    """Delete for good the user's rows that meet an SQL condition, with what is kept for them. Returns how many."""
    transaction.sql(
        f"""DELETE FROM kept_{table} AS one WHERE user_number = ?
        AND (({condition}) OR EXISTS (SELECT 1 FROM {table} AS other WHERE {_SAME[table]} AND {condition}))""",
        user,
        *parameters * 2,
    )
    deleted = transaction.sql(f"DELETE FROM {table} WHERE user_number = ? AND {condition}", user, *parameters).rowcount
    if deleted:
        touch_users(transaction, [user])
    return int(deleted)


def take_back(transaction: Write, table: Table, condition: str, *parameters: object) -> int:
    """Delete the rows that meet an SQL condition, and restore what they replaced. Returns how many were deleted."""
    # A row that was replaced by one of these must now last as long as that one would have.
    transaction.sql(
        f"""UPDATE kept_{table} AS one SET kept = (SELECT max(kept) FROM kept_{table} AS other WHERE {_SAME[table]})
        WHERE (user_number, item_number) IN (SELECT user_number, item_number FROM kept_{table} WHERE {condition})""",
        *parameters,
    )
    transaction.sql(f"DELETE FROM kept_{table} WHERE {condition}", *parameters)
    query = f"SELECT DISTINCT user_number FROM {table} WHERE {condition}"
    if not (users := [user for (user,) in transaction.sql(query, *parameters)]):
        return 0
    deleted = int(transaction.sql(f"DELETE FROM {table} WHERE {condition}", *parameters).rowcount)
    transaction.written += deleted
    _restore(transaction, table, users)
    touch_users(transaction, users)
    return deleted


def count_restorable(transaction: Read, table: Table, import_number: int) -> int:
    """Return how many of an import's rows have a kept row to take their place."""
    query = f"""SELECT count(*) FROM {table} AS one WHERE import_number = ? AND EXISTS (
        SELECT 1 FROM kept_{table} AS other WHERE {_SAME[table]} AND coalesce(other.import_number, 0) <> ?)"""
    return int(transaction.scalar(query, import_number, import_number))


def move(transaction: Write, table: Table, user: int, to_user: int) -> None:
    """Give one user's rows to another. Where both have a rating or event, the best stays and the other is kept."""
    same = _SAME[table].replace("one.user_number = other.user_number", "other.user_number = ?")
    shared = f"EXISTS (SELECT 1 FROM {table} AS other WHERE {same})"
    transaction.sql(
        f"UPDATE {table} AS one SET user_number = ? WHERE user_number = ? AND NOT {shared}", to_user, user, to_user
    )
    if table == "ratings":  # either of two ratings may be the newer, while two events are equal
        _keep(transaction, table, f"user_number = ? AND {shared}", to_user, user)
    _keep(transaction, table, "user_number = ?", user)
    transaction.sql(f"UPDATE kept_{table} SET user_number = ? WHERE user_number = ?", to_user, user)
    _restore(transaction, table, [to_user])


def _keep(transaction: Write, table: Table, condition: str, *parameters: object) -> None:
    """Move the stored rows that meet an SQL condition to the kept ones."""
    rows, columns = f"FROM {table} AS one WHERE {condition}", _COLUMNS[table]
    statement = f"INSERT INTO kept_{table} ({columns}, kept) SELECT {columns}, ? {rows}"
    transaction.sql(statement, transaction.now, *parameters)
    transaction.sql(f"DELETE {rows}", *parameters)


def _restore(transaction: Write, table: Table, users: list[int]) -> None:
    """For each of those users' kept identities that has no stored row, move the best kept row into the table."""
    columns = selected = _COLUMNS[table]
    if table == "ratings":
        scale = state.get(transaction).scale  # it may have been narrowed since
        transaction.sql("DELETE FROM kept_ratings WHERE user_number IN ? AND rating NOT BETWEEN ? AND ?", users, *scale)
        # A repeat that gave no weight left the weight of the rating that it repeated.
        repeated = "max(weight) OVER (PARTITION BY user_number, item_number, timestamp, rating)"
        selected = columns.replace("weight", f"coalesce(weight, {repeated}) AS weight")
    best = f"""FROM (SELECT number, {selected}, row_number() OVER ({_BEST_FIRST[table]}) AS place
        FROM kept_{table} AS one WHERE user_number IN ?
        AND NOT EXISTS (SELECT 1 FROM {table} AS other WHERE {_SAME[table]})) AS ranked WHERE place = 1"""
    if numbers := [number for (number,) in transaction.sql(f"SELECT number {best}", users)]:
        transaction.sql(f"INSERT INTO {table} ({columns}) SELECT {columns} {best} ORDER BY number", users)
        transaction.sql(f"DELETE FROM kept_{table} WHERE number IN ?", numbers)
