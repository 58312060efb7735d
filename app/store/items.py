"""The catalogue."""

from collections.abc import Sequence
from typing import Any

from app.data.records import Item
from app.store import schema
from app.store.numbering import item_numbers
from app.store.records import revise
from app.store.transaction import Write

BLANK: dict[str, Any] = {
    "title": None,
    "text": None,
    "categories": [],
    "attributes": {},
    "available": True,
    "deleted": False,
}


def upsert(transaction: Write, rows: Sequence[Item]) -> None:
    """Change only the fields given, and bring a deleted item back."""
    numbers = item_numbers(transaction, [row["item_id"] for row in rows])
    revise(transaction, schema.items, BLANK, numbers, [{**row, "deleted": False} for row in rows])
