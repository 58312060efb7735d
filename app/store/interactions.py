"""Ratings, events and descriptions as arrays: all of them for training, or some users' for serving."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import or_, select

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset, top_quarter
from app.data.features import CATEGORIES, Description
from app.data.sparse import Interactions, no_entries, offsets_of, pair_order
from app.store import schema, state
from app.store.dialect import Dialect
from app.store.numbering import last_number
from app.store.transaction import Read

_UNDATED = -(2**53)
_TIME = f"coalesce(timestamp, {_UNDATED})"
_PAIRS_WITH_EVENTS = """(SELECT user_number, item_number, sum(weight) AS strength, max(timestamp) AS timestamp
FROM events {} GROUP BY user_number, item_number) AS pairs"""
# For ratings and then events: the rows, and each one's item, value, weight and time.
_SOURCES = (
    ("ratings {}", ("item_number", "rating", "coalesce(weight, 1)", _TIME)),
    (_PAIRS_WITH_EVENTS, ("item_number", "strength", "1", _TIME)),
)
_WHOLE = True, False, False, True
_USERS_AT_A_TIME = 1000
_ONES = np.ones(50_000, np.float32)  # the weights of most histories, of which a worker caches thousands


class Histories(NamedTuple):
    """Row r is the r-th user asked for; columns are item numbers."""

    ratings: Interactions
    events: Interactions
    attributes: dict[int, Description]


def dataset(transaction: Read, liked_from: float | None = None, with_texts: bool = False) -> Dataset:
    shape = last_number(transaction, schema.users) + 1, last_number(transaction, schema.items) + 1
    ratings, events = (
        _collect(transaction.dialect, np.arange(shape[0]), shape[1], transaction.batches(query, _USERS_AT_A_TIME))
        for query in _queries(type(transaction.dialect), "")
    )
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


def histories(transaction: Read, numbers: list[int], n_items: int) -> Histories:
    """`numbers` are distinct and ascending. There are `n_items` columns, or more if the users' items need them."""
    rows, dialect = np.array(numbers), transaction.dialect
    found = [transaction.sql(query, numbers).fetchall() for query in _queries(type(dialect), "WHERE user_number IN ?")]
    ratings, events = (
        _collect(dialect, rows, n_items, [each]) if each else no_entries(len(rows), n_items) for each in found
    )
    width = max(ratings.n_columns, events.n_columns)
    described = "SELECT number, CAST(attributes AS TEXT) FROM users WHERE number IN ? AND attributes IS NOT NULL"
    held = transaction.sql(described, numbers).fetchall()
    attributes = {bisect_left(numbers, number): orjson.loads(text) for number, text in held}
    return Histories(ratings.resized(width), events.resized(width), attributes)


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


@cache
def _queries(dialect: type[Dialect], condition: str) -> list[str]:
    """Each gives a row for each user: their number, how many entries they have, and those entries packed."""
    return [
        f"SELECT user_number, count(*), {', '.join(map(dialect.packed, fields, _WHOLE))}"
        f" FROM {rows.format(condition)} GROUP BY user_number ORDER BY user_number"
        for rows, fields in _SOURCES
    ]


def _collect(dialect: Dialect, users: Array, n_items: int, batches: Iterable[Sequence[Any]]) -> Interactions:
    """A row for each of the ascending `users`. Columns grow in place, so the peak is little more than the result."""
    counts = np.zeros(len(users), np.int64)
    columns: list[Array] = [np.empty(0, type_) for type_ in (np.int32, np.float32, np.float32, np.float64)]
    for batch in batches:
        numbers, sizes, *packs = zip(*batch, strict=True)
        rows = users.searchsorted(numbers)
        counts[rows] = sizes
        items, values, weights, times = map(dialect.unpacked, packs, _WHOLE)
        n_items = max(n_items, int(items.max()) + 1)
        order = pair_order(rows.repeat(sizes), items)  # SQL promises no order within a group
        seconds = np.where(times == _UNDATED, np.nan, times / 1000)
        for column, more in zip(columns, (items, values, weights, seconds), strict=True):
            column.resize(len(column) + len(more), refcheck=False)
            column[-len(more) :] = more[order]
    if len(columns[2]) <= len(_ONES) and (columns[2] == 1).all():
        columns[2] = _ONES[: len(columns[2])]
    return Interactions(offsets_of(counts), columns[0], columns[1], n_items, columns[2], columns[3])
