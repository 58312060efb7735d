"""Paging through one user's ratings or events."""

from typing import Any

from app.store.engine.transaction import Read
from app.store.numbering import find_user


def page(
    transaction: Read, table: str, key: str, columns: str, user_id: str, after: int, limit: int, newest_first: bool
) -> list[tuple[Any, ...]]:
    """Return the `columns` of the user's rows and their items, ordered by `key` or by time.

    Each row begins with its position in that order, and the page begins beyond the position `after`.
    """
    position = f"row_number() OVER (ORDER BY timestamp DESC NULLS LAST, {key} DESC)" if newest_first else key
    query = f"""SELECT * FROM (
            SELECT {position} AS position, {columns}
            FROM {table} JOIN items ON items.number = item_number WHERE user_number = ?
        ) AS history WHERE position > ? ORDER BY position LIMIT ?"""
    return list(transaction.sql(query, find_user(transaction, user_id) or 0, after, limit))
