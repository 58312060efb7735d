"""An item's attributes as `where`, `cap` and `fields` see them."""

from typing import Any

import orjson


def list_attributes(attributes: str | None, categories: str | None) -> dict[str, Any]:
    """Decode an item's attributes, and add its categories as `category` unless it has an attribute of that name."""
    decoded: dict[str, Any] = orjson.loads(attributes or "{}")
    if categories and categories != "[]":
        decoded.setdefault("category", orjson.loads(categories))
    return decoded
