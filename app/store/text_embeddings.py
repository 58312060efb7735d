"""The embeddings that the text model has made. An item loses its own when its description changes."""

from collections.abc import Mapping, Sequence

import orjson

from app.store.engine import schema
from app.store.engine.transaction import Read, Write, dump_json
from app.store.feeds.changes import READ_TEXT

READ_FIELDS = "title", "categories", "text"

_LACKING = """embedding IS NULL AND (title <> '' OR text <> '' OR categories IS NOT NULL)
AND NOT EXISTS (SELECT 1 FROM text_embeddings WHERE item_number = number AND model = ?)"""


def lacking(transaction: Read, model: str, changed_after: int) -> list[int]:
    """Return the described items, latest change first, that have no embedding from their sender or that model."""
    query = f"SELECT number FROM items WHERE changed > ? AND {_LACKING} ORDER BY changed DESC"
    return [number for (number,) in transaction.sql(query, changed_after, model)]


def texts(transaction: Read, model: str, numbers: list[int]) -> dict[int, str]:
    """Return what the model is to read, for those of the items that still lack an embedding."""
    query = f"""SELECT number, title, CAST(categories AS TEXT), substr(text, 1, {READ_TEXT})
        FROM items WHERE number IN ? AND {_LACKING}"""
    return {
        number: ". ".join(filter(None, (title, ", ".join(orjson.loads(categories or "[]")), text)))
        for number, title, categories, text in transaction.sql(query, numbers, model)
    }


def put(transaction: Write, model: str, read: Mapping[int, str], vectors: Sequence[Sequence[int]]) -> None:
    """Store a vector for each text that was `read`, unless its item has changed since."""
    present = texts(transaction, model, list(read))
    kept = {number: vector for number, vector in zip(read, vectors, strict=True) if present.get(number) == read[number]}
    if kept:
        numbers, packed = list(kept), list(map(dump_json, kept.values()))
        drop(transaction, numbers)
        transaction.insert(
            schema.text_embeddings, {"item_number": numbers, "model": [model] * len(kept), "vector": packed}
        )
        transaction.sql("UPDATE items SET changed = ? WHERE number IN ?", transaction.mark_changed(), numbers)


def drop(transaction: Write, numbers: list[int]) -> None:
    if numbers:
        transaction.sql("DELETE FROM text_embeddings WHERE item_number IN ?", numbers)
