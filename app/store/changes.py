"""What has changed since a point in the change log."""

from typing import NamedTuple

from app.store import state
from app.store.transaction import Read


class UserChange(NamedTuple):
    number: int
    user_id: str | None  # None once erased
    changed: int


class ItemChange(NamedTuple):
    number: int
    item_id: str
    title: str | None
    listed: bool  # available and not deleted


class Changes(NamedTuple):
    state: state.State
    users: list[UserChange]
    items: list[ItemChange]


def since(transaction: Read, sequence: int) -> Changes:
    current = state.get(transaction)
    if current.sequence == sequence:
        return Changes(current, [], [])
    users = transaction.sql("SELECT number, user_id, changed FROM users WHERE changed > ?", sequence)
    items = transaction.sql(
        "SELECT number, item_id, title, available AND NOT deleted FROM items WHERE changed > ?", sequence
    )
    return Changes(current, list(map(UserChange._make, users)), list(map(ItemChange._make, items)))
