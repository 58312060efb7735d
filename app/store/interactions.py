"""Ratings, events and descriptions as arrays: all of them for training, or some users' for serving."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import orjson
from sqlalchemy import or_, select

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset, top_quarter
from app.data.features import CATEGORIES, Description
from app.data.sparse import Interactions
from app.store import schema, state
from app.store.numbering import last_number
from app.store.transaction import Read

_RATINGS = """SELECT user_number, item_number, rating, coalesce(weight, 1), timestamp
FROM ratings {} ORDER BY user_number, item_number"""
_EVENTS = """SELECT user_number, item_number, sum(weight), 1, max(timestamp)
FROM events {} GROUP BY user_number, item_number ORDER BY user_number, item_number"""
_OWN_RATINGS = """SELECT item_number, rating, coalesce(weight, 1), timestamp / CAST(1000 AS DOUBLE PRECISION)
FROM ratings WHERE user_number = ? ORDER BY item_number"""
_OWN_EVENTS = """SELECT item_number, sum(weight), 1, max(timestamp) / CAST(1000 AS DOUBLE PRECISION)
FROM events WHERE user_number = ? GROUP BY item_number ORDER BY item_number"""
_TYPES = np.int32, np.int32, np.float32, np.float32, np.float64

Entry = tuple[int, float, float, float | None]  # an item's number, a value, a weight and epoch seconds


class Histories(NamedTuple):
    """Row r is the r-th user asked for; columns are item numbers."""

    ratings: Interactions
    events: Interactions
    attributes: dict[int, Description]


def dataset(transaction: Read, liked_from: float | None = None, with_texts: bool = False) -> Dataset:
    shape = last_number(transaction, schema.users) + 1, last_number(transaction, schema.items) + 1
    ratings, events = (_collect(shape, transaction.numbers(query.format(""))) for query in (_RATINGS, _EVENTS))
    users, items = schema.users.c, schema.items.c
    described = select(items.number, items.categories, items.attributes).where(
        or_(items.categories.is_not(None), items.attributes.is_not(None))
    )
    texts = transaction.execute(select(items.text).order_by(items.number)).scalars() if with_texts else None
    return Dataset.of(
        ratings,
        events,
        dict(transaction.execute(select(users.number, users.attributes).where(users.attributes.is_not(None))).all()),
        {
            number: {**(held or {}), CATEGORIES: categories or []}
            for number, categories, held in transaction.execute(described)
        },
        state.get(transaction).scale,
        liked_from,
        ("", *(text or "" for text in texts)) if texts else (),
    )


def history(transaction: Read, number: int, n_items: int) -> Histories:
    """One user's. It has `n_items` columns, or more if the user's items need them."""
    ratings, events = (transaction.sql(query, number).fetchall() for query in (_OWN_RATINGS, _OWN_EVENTS))
    held = transaction.scalar("SELECT CAST(attributes AS TEXT) FROM users WHERE number = ?", number)
    return single_history(ratings, events, {0: orjson.loads(held)} if held else {}, n_items)


def single_history(
    ratings: Sequence[Entry], events: Sequence[Entry], attributes: dict[int, Description], n_items: int
) -> Histories:
    """From entries in the order of their items."""
    n_items = max(n_items, ratings[-1][0] + 1 if ratings else 0, events[-1][0] + 1 if events else 0)
    return Histories(_row(ratings, n_items), _row(events, n_items), attributes)


def _row(entries: Sequence[Entry], n_items: int) -> Interactions:
    if not entries:
        return _empty_row(n_items)
    cells = np.fromiter(chain.from_iterable(entries), np.float64, 4 * len(entries))
    items, values, weights = cells[::4].astype(np.int32), cells[1::4].astype(np.float32), cells[2::4].astype(np.float32)
    return Interactions(np.array([0, len(entries)]), items, values, n_items, weights, cells[3::4].copy())


@lru_cache(4)
def _empty_row(n_items: int) -> Interactions:
    return Interactions.from_pairs((1, n_items))


def histories(transaction: Read, numbers: list[int]) -> Histories:
    """`numbers` are distinct and ascending."""
    shape = len(numbers), last_number(transaction, schema.items) + 1
    matrices = []
    for query in (_RATINGS, _EVENTS):
        rows = np.array(
            transaction.sql(query.format("WHERE user_number IN ?"), numbers).fetchall(), np.float64
        ).reshape(-1, 5)
        users, items, values, weights, times = rows.T
        matrices.append(
            Interactions.from_pairs(shape, np.searchsorted(numbers, users), items, values, weights, times / 1000)
        )
    held = dict(
        transaction.sql("SELECT number, CAST(attributes AS TEXT) FROM users WHERE number IN ?", numbers).fetchall()
    )
    attributes = {row: orjson.loads(held[number]) for row, number in enumerate(numbers) if held.get(number)}
    return Histories(matrices[0], matrices[1], attributes)


def like_counts(transaction: Read, liked_from: float | None) -> Floats:
    """How many users like each item: the popularity that serves until a model has been trained."""
    likes = np.zeros(last_number(transaction, schema.items) + 1, np.float32)
    if liked_from is None:
        [(lowest, highest)] = transaction.sql("SELECT min(rating), max(rating) FROM ratings").fetchall()
        liked_from = top_quarter(lowest or 0, highest or 0)
    for item, count in (
        *transaction.sql(
            "SELECT item_number, count(*) FROM ratings WHERE rating >= ? GROUP BY item_number", liked_from
        ),
        *transaction.sql("SELECT item_number, count(DISTINCT user_number) FROM events GROUP BY item_number"),
    ):
        likes[item] += count
    return likes


def _collect(shape: tuple[int, int], batches: Iterable[Array]) -> Interactions:
    """Columns grow in place, so that the peak is little more than the result."""
    columns: list[Array] = [np.empty(0, type_) for type_ in _TYPES]
    for batch in batches:
        for column, values in zip(columns, batch.T, strict=True):
            column.resize(len(column) + len(batch), refcheck=False)
            column[-len(batch) :] = values
    columns[-1] /= 1000
    return Interactions.from_pairs(shape, *columns)
