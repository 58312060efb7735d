"""Ids to numbers. Numbers start at 1, have no gaps and are never reused, so they serve as matrix rows."""

from collections.abc import Iterable, Sequence
from itertools import repeat

from sqlalchemy import Table

from app.data.coded import Coded
from app.store.engine import schema
from app.store.engine.transaction import Read, Write

_KNOWN_BYTES, _BYTES_PER_KNOWN = 60 << 20, 120  # the latter besides its id


def user_numbers(transaction: Write, ids: Sequence[str], import_number: int | None = None) -> list[int]:
    """Return each id's number, creating the users that are new."""
    return _assign(transaction, schema.users, "user_id", ids, import_number)


def item_numbers(transaction: Write, ids: Sequence[str], import_number: int | None = None) -> list[int]:
    """Return each id's number, creating the items that are new."""
    if (known := transaction.known_items) is None:
        return _assign(transaction, schema.items, "item_id", ids, import_number)
    if ids and len(known) * (_BYTES_PER_KNOWN + len(ids[0])) > _KNOWN_BYTES:
        known.clear()
    numbers = list(map(known.get, ids, repeat(0)))
    if not all(numbers):
        rows = [row for row, number in enumerate(numbers) if not number]
        found = _assign(transaction, schema.items, "item_id", [ids[row] for row in rows], import_number)
        for row, number in zip(rows, found, strict=True):
            numbers[row] = known[ids[row]] = number
    return numbers


def pair_numbers(
    transaction: Write, user_ids: Sequence[str], item_ids: Sequence[str], import_number: int | None
) -> tuple[Coded[int], Coded[int]]:
    users, items = Coded.of(user_ids), Coded.of(item_ids)
    return (
        Coded(user_numbers(transaction, users.values, import_number), users.places),
        Coded(item_numbers(transaction, items.values, import_number), items.places),
    )


def find_user(transaction: Read, user_id: str) -> int | None:
    number: int | None = transaction.scalar("SELECT number FROM users WHERE user_id = ?", user_id)
    return number


def shared_ids(transaction: Read) -> list[tuple[int, int]]:
    """Return the user's number and the item's for each id that names both."""
    found = transaction.sql("SELECT users.number, items.number FROM items JOIN users ON user_id = item_id")
    return list(found.fetchall())


def known_numbers(transaction: Read, table: str, column: str, ids: Sequence[str]) -> dict[str, int]:
    """Return the numbers of those ids that the table has."""
    return dict(transaction.sql(f"SELECT {column}, number FROM {table} WHERE {column} IN ?", ids).fetchall())


def touch_users(transaction: Write, numbers: Iterable[int], only_added: bool = False) -> None:
    """Enter those users in the change log. With `only_added`, all that changed are rows which are marked `posted`.

    A run of such writes leaves `only_added_after` at the last change before it, and any other write clears it. A user
    whom this transaction has already stamped is passed over, unless there is something to clear.
    """
    change, after = transaction.mark_changed(), "coalesce(only_added_after, changed)" if only_added else "NULL"
    transaction.sql(
        f"""UPDATE users SET changed = ?, only_added_after = {after}
        WHERE number IN ? AND (changed <> ? OR only_added_after IS NOT NULL)""",
        *(change, sorted(set(numbers)), change),
    )


def origin_column(transaction: Write, rows: int, import_number: int | None) -> dict[str, list[int]]:
    """Return the column that says which write stored some ratings or events."""
    return {"import_number": [import_number] * rows} if import_number else {"posted": [transaction.sequence] * rows}


def last_number(transaction: Read, table: Table) -> int:
    return transaction.scalar(f"SELECT max(number) FROM {table.name}") or 0


def _assign(transaction: Write, table: Table, column: str, ids: Sequence[str], import_number: int | None) -> list[int]:
    distinct = list(dict.fromkeys(ids))
    numbers = known_numbers(transaction, table.name, column, distinct)
    if len(numbers) < len(distinct):
        new = [id_ for id_ in distinct if id_ not in numbers]
        first = last_number(transaction, table) + 1
        fresh = range(first, first + len(new))
        changed, imported = [transaction.mark_changed()] * len(new), [import_number] * len(new)
        transaction.insert(table, {"number": fresh, column: new, "changed": changed, "import_number": imported})
        numbers.update(zip(new, fresh, strict=True))
    return list(map(numbers.__getitem__, ids))
