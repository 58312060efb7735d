"""The catalogue."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, select

from app.data.records import Item, ItemFields
from app.errors import NotFound
from app.store.engine import schema
from app.store.engine.transaction import Read, Write
from app.store.records import BLANK, revise
from app.store.search import best_first, cursor_value, mentioning

_SEARCHED = schema.items.c.item_id, schema.items.c.title


class StoredItem(NamedTuple):
    number: int
    item_id: str
    title: str | None
    text: str | None
    categories: list[str] | None
    attributes: dict[str, Any] | None
    available: bool
    embedding: list[float] | None


def upsert(transaction: Write, rows: Sequence[Item]) -> None:
    """Change only the fields given, and bring a deleted item back."""
    revise(transaction, "items", [{**row, "deleted": False} for row in rows])


def replace(transaction: Write, item_id: str, fields: ItemFields) -> StoredItem:
    _revise(transaction, item_id, {**BLANK["items"], **fields})
    return get(transaction, item_id)


def amend(transaction: Write, item_id: str, fields: ItemFields) -> StoredItem:
    """Change only the fields given. A deleted item is not found, so a stock update cannot bring it back."""
    _revise(transaction, item_id, fields)
    return get(transaction, item_id)


def delete(transaction: Write, item_id: str) -> None:
    """Drop the item's description. Its row stays, so that ratings which arrive later find the item hidden."""
    _revise(transaction, item_id, {**BLANK["items"], "deleted": True})


def get(transaction: Read, item_id: str) -> StoredItem:
    if found := transaction.execute(_select(schema.items.c.item_id == item_id)).first():
        return StoredItem._make(found)
    raise NotFound(f"there is no item {item_id!r}", "item_not_found")


def page(transaction: Read, search: str, after: int, limit: int) -> list[StoredItem]:
    """Return a page of the items whose id or title holds `search`, in order of first mention."""
    number = schema.items.c.number
    query = _select(number > cursor_value(after), mentioning(transaction, search, _SEARCHED)).order_by(number)
    return list(map(StoredItem._make, transaction.execute(query.limit(limit))))


def best_matches(transaction: Read, search: str, offset: int, limit: int) -> list[StoredItem]:
    """Return a page of the items whose id or title holds `search`, the closest match first."""
    query = _select(mentioning(transaction, search, _SEARCHED))
    query = query.order_by(*best_first(transaction, search, _SEARCHED), schema.items.c.number)
    return list(map(StoredItem._make, transaction.execute(query.offset(cursor_value(offset)).limit(limit))))


def _revise(transaction: Write, item_id: str, fields: Mapping[str, Any]) -> None:
    revise(transaction, "items", [{**fields, "item_id": item_id}])


def _select(*conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    items = schema.items.c
    return select(*(items[name] for name in StoredItem._fields)).where(~items.deleted, *conditions)
