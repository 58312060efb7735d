"""Finds the users who have certain rows ahead of the write that needs them, so that no scan holds the write lock."""

from collections.abc import Iterable
from typing import NamedTuple

from app.store import state
from app.store.engine.transaction import Read


class Holders(NamedTuple):
    users: frozenset[int]
    sequence: int  # at which they were found

    def by_now(self, transaction: Read) -> list[int]:
        """Return those users, and any who have changed since and so may have such rows too."""
        changed = transaction.sql("SELECT number FROM users WHERE changed > ?", self.sequence)
        return sorted(self.users.union(number for (number,) in changed))


def find(transaction: Read, tables: Iterable[str], condition: str, *parameters: object) -> Holders:
    """Scan those tables for the rows that meet an SQL condition."""
    queries = (f"SELECT DISTINCT user_number FROM {table} WHERE {condition}" for table in tables)
    users = frozenset(user for query in queries for (user,) in transaction.sql(query, *parameters))
    return Holders(users, state.get(transaction).sequence)
