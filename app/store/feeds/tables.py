"""Whole tables in and out, for files and backups."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import JSON, MetaData, Table

from app.data.fields import DAY
from app.data.records import FIRST_MARK
from app.errors import Conflict
from app.store.engine import schema
from app.store.engine.dialect import Columns
from app.store.engine.transaction import Read, Write

NAMES = tuple(map(str, schema.metadata.tables))

# In order of ids, so that equal data gives an equal file whatever its numbers. CROSS JOIN holds SQLite to walking
# the users' index, which leaves only one user's rows to sort at a time.
_PAIRS = "users CROSS JOIN {} CROSS JOIN items WHERE user_number = users.number AND item_number = items.number"
_EXPORTS = {
    "ratings": f"""SELECT user_id, item_id, rating, timestamp, weight, bulk FROM {_PAIRS.format("ratings")}
        ORDER BY user_id, item_id""",
    "events": f"""SELECT user_id, item_id, type, timestamp, weight, event_id,
        CASE WHEN stated >= {FIRST_MARK} THEN stated - {FIRST_MARK} END, nullif(order_id, ''), value, list_id, bulk
        FROM {_PAIRS.format("events")} ORDER BY user_id, events.number""",
    "items": """SELECT item_id, title, text, CAST(categories AS TEXT), CAST(attributes AS TEXT), available, deleted,
        CAST(embedding AS TEXT) FROM items WHERE item_id IS NOT NULL ORDER BY item_id""",
    "users": """SELECT user_id, CAST(attributes AS TEXT), ignored
        FROM users WHERE user_id IS NOT NULL ORDER BY user_id""",
    "exposures": "SELECT experiment, user_id, arm, exposed FROM exposures ORDER BY experiment, user_id",
    "lists": f"""SELECT CAST(day AS BIGINT) * {DAY}, scenario, nullif(model_version, ''), nullif(experiment, ''),
        nullif(arm, ''), lists FROM list_counts JOIN list_origins USING (origin)
        ORDER BY day, scenario, model_version, experiment, arm""",
}
_BATCH_ROWS = {"ratings": 50_000, "events": 50_000, "kept_ratings": 50_000, "kept_events": 50_000, "staged": 4}
_BATCH_ROWS |= {"exposures": 50_000, "list_counts": 50_000}
_FEW_ROWS = 1000  # where a row may hold long texts


def exported(transaction: Read, kind: str) -> Iterator[list[tuple[Any, ...]]]:
    """Yield the rows of one kind as batches of columns, with ids in place of numbers."""
    for rows in transaction.batches(_EXPORTS[kind], _BATCH_ROWS.get(kind, _FEW_ROWS)):
        yield list(zip(*rows, strict=True))


def _columns(name: str) -> list[str]:
    return [str(column.name) for column in schema.metadata.tables[name].c]


def dump(transaction: Read, name: str) -> Iterator[Columns]:
    """Yield the table's rows in batches, in a form that `load` takes on either database."""
    table = schema.metadata.tables[name]
    selected = (f"CAST({each.name} AS TEXT)" if isinstance(each.type, JSON) else each.name for each in table.c)
    order = ", ".join(each.name for each in table.primary_key)
    statement = f"SELECT {', '.join(selected)} FROM {name} ORDER BY {order}"
    for rows in transaction.batches(statement, _BATCH_ROWS.get(name, _FEW_ROWS)):
        yield dict(zip(_columns(name), zip(*rows, strict=True), strict=True))


def require_empty(transaction: Read) -> None:
    if any(transaction.scalar(f"SELECT 1 FROM {name} LIMIT 1") for name in ("users", "items", "staged")):
        raise Conflict("the store is not empty: restore into a new data folder or database", "store_not_empty")


def clear(transaction: Write) -> None:
    """Empty every table but `state`, whose row other writers are waiting on: `load` overwrites that."""
    require_empty(transaction)
    for name in set(NAMES) - {"state"}:
        transaction.sql(f"DELETE FROM {name}")


def load(transaction: Write, name: str, columns: Columns) -> None:
    table = schema.metadata.tables[name]
    assignments = ", ".join(f"{column} = excluded.{column}" for column in _columns(name))
    overwrite = f"ON CONFLICT (number) DO UPDATE SET {assignments}" if table is schema.state else ""
    transaction.insert(table, {column: columns[column] for column in _columns(name)}, overwrite)


def load_earlier(transaction: Write, name: str, batches: Iterable[Columns]) -> None:
    """Fill a table of a new store that is still at an earlier format."""
    table = Table(name, MetaData(), autoload_with=transaction.connection)
    transaction.sql(f"DELETE FROM {name}")
    for columns in batches:
        transaction.insert(table, {column.name: columns[column.name] for column in table.c})


def finish_loading(transaction: Write, kept_version: str | None) -> None:
    """Expire the versions whose files did not come along, and queue again the jobs that were running."""
    for table in (schema.events, schema.kept_ratings, schema.kept_events, schema.jobs, schema.versions):
        transaction.resume_numbering(table)
    transaction.sql("UPDATE versions SET expired = (version <> ?)", kept_version or "")
    if not kept_version:
        transaction.sql("UPDATE state SET live_version = NULL, pinned = false")
    transaction.sql("UPDATE jobs SET status = 'queued', stage = NULL, lease_until = NULL WHERE status = 'running'")
