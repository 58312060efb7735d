"""Ratings, events and descriptions as arrays: all of them for training, or some users' for serving."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import or_, select

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset, top_quarter
from app.data.features import CATEGORIES, Description
from app.data.sparse import Interactions, no_entries, offsets_of, pair_order
from app.store import state
from app.store.bulk_loads import MODEL_TIME
from app.store.engine import schema
from app.store.engine.dialect import Dialect
from app.store.engine.transaction import Lookup, Read, SqlRows
from app.store.numbering import last_number

_UNDATED = -(2**53)
_TIME = f"coalesce({MODEL_TIME}, {_UNDATED})"
_PAIRS_WITH_EVENTS = f"""(SELECT user_number, item_number, sum(weight) AS strength, max({_TIME}) AS latest
FROM events {{}} GROUP BY user_number, item_number) AS pairs"""
# For ratings and then events: the rows, and each one's item, value, weight and time. Most have no weight, and so add
# nothing to the pack of weights; the item of one that has is negated.
_SOURCES = (
    ("ratings {}", ("CASE WHEN weight IS NULL THEN item_number ELSE -item_number END", "rating", "weight", _TIME)),
    (_PAIRS_WITH_EVENTS, ("item_number", "strength", "NULL", "latest")),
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
        for query in (f"SELECT {each} ORDER BY user_number" for each in _selections(type(transaction.dialect), ""))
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


def histories(dialect: Dialect, numbers: list[int], n_items: int) -> Lookup[Histories]:
    """`numbers` are distinct and ascending; columns beyond `n_items` are added if needed."""
    return Lookup(_histories_query(type(dialect)), [numbers] * 3, partial(_histories, dialect, numbers, n_items))


def _histories(dialect: Dialect, numbers: list[int], n_items: int, found: SqlRows) -> Histories:
    rows, found = np.array(numbers), sorted(found)
    packed = ([row[2:] for row in found if row[0] == kind] for kind in range(len(_SOURCES)))
    ratings, events = (
        _collect(dialect, rows, n_items, [each]) if each else no_entries(len(rows), n_items) for each in packed
    )
    width = max(ratings.n_columns, events.n_columns)
    attributes = {bisect_left(numbers, number): orjson.loads(text) for _, text, number, *_ in found if text}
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


def _selections(dialect: type[Dialect], condition: str) -> list[str]:
    """Each gives a row for each user: their number, how many entries they have, and those entries packed."""
    selections = []
    for rows, fields in _SOURCES:
        items, values, weights, times = map(dialect.packed, fields, _WHOLE)
        packs = f"{items}, {values}, {weights} FILTER (WHERE {fields[2]} IS NOT NULL), {times}"  # spares a tenth
        selections.append(f"user_number, count(*), {packs} FROM {rows.format(condition)} GROUP BY user_number")
    return selections


@cache
def _histories_query(dialect: type[Dialect]) -> str:
    """Rows begin with their kind (ratings, events or attributes), and then the attributes or an empty text."""
    parts = [f"SELECT {kind}, '', {each}" for kind, each in enumerate(_selections(dialect, "WHERE user_number IN ?"))]
    described = """SELECT 2, CAST(attributes AS TEXT), number, 0, NULL, NULL, NULL, NULL
    FROM users WHERE number IN ? AND attributes IS NOT NULL"""
    return " UNION ALL ".join([*parts, described])


def _collect(dialect: Dialect, users: Array, n_items: int, batches: Iterable[Sequence[Any]]) -> Interactions:
    """A row for each of the ascending `users`. Columns grow in place, so the peak is little more than the result."""
    counts = np.zeros(len(users), np.int64)
    columns: list[Array] = [np.empty(0, type_) for type_ in (np.int32, np.float32, np.float32, np.float64)]
    for batch in batches:
        numbers, sizes, *packs = zip(*batch, strict=True)
        rows = users.searchsorted(numbers)
        counts[rows] = sizes
        items, values, given, times = map(dialect.unpacked, packs, _WHOLE)
        weights = np.ones(len(items), np.float32)
        if len(given):
            weights[items < 0], items = given, np.abs(items)
        n_items = max(n_items, int(items.max()) + 1)
        order = pair_order(rows.repeat(sizes), items)  # SQL promises no order within a group
        seconds = np.where(times == _UNDATED, np.nan, times / 1000)
        for column, more in zip(columns, (items, values, weights, seconds), strict=True):
            column.resize(len(column) + len(more), refcheck=False)
            column[-len(more) :] = more[order]
    if len(columns[2]) <= len(_ONES) and (columns[2] == 1).all():
        columns[2] = _ONES[: len(columns[2])]
    return Interactions(offsets_of(counts), columns[0], columns[1], n_items, columns[2], columns[3])
