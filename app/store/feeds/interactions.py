"""Ratings, events and descriptions as arrays: all of them for training, or some users' for serving."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import orjson
from sqlalchemy import or_, select

from app.data.arrays import Array
from app.data.dataset import Dataset
from app.data.event_log import EventLog, LoggedType, no_events
from app.data.event_types import TypeSetting
from app.data.features import CATEGORIES, Description
from app.data.sparse import Interactions, no_entries, offsets_of, pair_order
from app.store import event_types, state
from app.store.bulk_loads import MODEL_TIME
from app.store.engine import schema
from app.store.engine.dialect import Dialect
from app.store.engine.transaction import Lookup, Read, SqlRows
from app.store.numbering import last_number

_UNDATED = -(2**53)
_RATINGS, _EVENTS, _USER, _TYPE_SETTING = range(4)  # the kinds of row in the query for histories
_USERS_AT_A_TIME = 1000
_ONES = np.ones(50_000, np.float32)  # the weights of most histories, of which a worker caches thousands


class Histories(NamedTuple):
    """Row r is the r-th user asked for; columns are item numbers."""

    ratings: Interactions
    log: EventLog
    attributes: dict[int, Description]
    ignored: set[int]


def dataset(transaction: Read, liked_from: float | None = None, with_texts: bool = False) -> Dataset:
    """Read everything that a model may learn from."""
    dialect, users, items = transaction.dialect, schema.users.c, schema.items.c
    numbers, n_items = np.arange(last_number(transaction, schema.users) + 1), last_number(transaction, schema.items) + 1

    def batches(selection: str) -> Iterator[SqlRows]:
        return transaction.batches(f"SELECT {selection} ORDER BY user_number", _USERS_AT_A_TIME)

    of_ratings, of_events = _selections(type(dialect), "", by_order=True)
    described = select(items.number, items.categories, items.attributes).where(
        or_(items.categories.is_not(None), items.attributes.is_not(None))
    )
    texts = transaction.execute(select(items.text).order_by(items.number)).scalars() if with_texts else None
    return Dataset.of(
        _ratings(dialect, numbers, n_items, batches(of_ratings)),
        _log(dialect, numbers, n_items, batches(of_events), event_types.settings(transaction)),
        dict(transaction.execute(select(users.number, users.attributes).where(users.attributes.is_not(None))).all()),
        {
            number: {**(held or {}), CATEGORIES: categories or []}
            for number, categories, held in transaction.execute(described)
        },
        state.get(transaction).scale,
        liked_from,
        ("", *(text or "" for text in texts)) if texts else (),
        transaction.execute(select(users.number).where(users.ignored)).scalars().all(),
        compact=True,
    )


def histories(dialect: Dialect, numbers: list[int], n_items: int) -> Lookup[Histories]:
    """Look up some users, whose `numbers` are distinct and ascending. Columns beyond `n_items` are added if needed."""
    return Lookup(_histories_query(type(dialect)), [numbers] * 3, partial(_histories, dialect, numbers, n_items))


def _histories(dialect: Dialect, numbers: list[int], n_items: int, found: SqlRows) -> Histories:
    by_kind: list[SqlRows] = [[], [], [], []]
    for row in sorted(found, key=lambda row: row[2]):
        by_kind[row[0]].append(row[1:])
    users, (rated, logged, described, settings) = np.array(numbers), by_kind
    ratings = _ratings(dialect, users, n_items, [rated]) if rated else no_entries(len(users), n_items)
    log = _log(dialect, users, n_items, [logged] if logged else [], dict(_type_setting(row[0]) for row in settings))
    width = max(ratings.n_columns, log.n_columns)
    attributes = {bisect_left(numbers, number): orjson.loads(text) for text, number, *_ in described if text}
    ignored = {bisect_left(numbers, number) for _, number, is_ignored, *_ in described if is_ignored}
    return Histories(ratings.resized(width), log.resized(width), attributes, ignored)


def _type_setting(text: str) -> tuple[str, TypeSetting]:
    meaning, hides, name = text.split(",", 2)
    return name, TypeSetting._make([meaning or None, hides or None])


def _selections(dialect: type[Dialect], condition: str, by_order: bool = False) -> tuple[str, str]:
    """Return what selects each user's ratings, and each user's events of one type, packed into a row.

    A row holds the type, the user's number and how many entries there are; then items, values, weights and times.
    Events have no values. With `by_order`, each order has its own rows, and its id stands in that place.
    """
    whole, real = partial(dialect.packed, whole=True), partial(dialect.packed, whole=False)
    times = whole(f"coalesce({MODEL_TIME}, {_UNDATED})")
    # Most ratings have no weight, and so add nothing to the pack of weights. The item of one that has is negated.
    items = whole("CASE WHEN weight IS NULL THEN item_number ELSE -item_number END")
    ratings = f"{items}, {real('rating')}, {real('weight')} FILTER (WHERE weight IS NOT NULL), {times}"
    order, groups = ("order_id", "type, order_id") if by_order else ("NULL", "type")
    events = f"{whole('item_number')}, {order}, {real('weight')}, {times}"
    return (
        f"'', user_number, count(*), {ratings} FROM ratings {condition} GROUP BY user_number",
        f"type, user_number, count(*), {events} FROM events {condition} GROUP BY user_number, {groups}",
    )


@cache
def _histories_query(dialect: type[Dialect]) -> str:
    """Return one statement for everything about some users. Each row begins with its kind."""
    ratings, events = _selections(dialect, "WHERE user_number IN ?")
    return f"""SELECT {_RATINGS}, {ratings} UNION ALL SELECT {_EVENTS}, {events}
    UNION ALL SELECT {_USER}, CAST(attributes AS TEXT), number, CAST(ignored AS INTEGER), NULL, NULL, NULL, NULL
    FROM users WHERE number IN ? AND (attributes IS NOT NULL OR ignored)
    UNION ALL SELECT {_TYPE_SETTING}, coalesce(meaning, '') || ',' || coalesce(hides, '') || ',' || type,
    0, 0, NULL, NULL, NULL, NULL FROM event_types"""


def _ratings(dialect: Dialect, users: Array, n_items: int, batches: Iterable[Sequence[Any]]) -> Interactions:
    """Unpack a row for each of the ascending `users`."""
    counts = np.zeros(len(users), np.int64)
    columns: list[Array] = [np.empty(0, type_) for type_ in (np.int32, np.float32, np.float32, np.float64)]
    for batch in batches:
        _, numbers, sizes, *packs = zip(*batch, strict=True)
        rows = users.searchsorted(numbers)
        counts[rows] = sizes
        items, values, given, times = map(dialect.unpacked, packs, (True, False, False, True))
        weights = np.ones(len(items), np.float32)
        if len(given):
            weights[items < 0], items = given, np.abs(items)
        n_items = max(n_items, int(items.max()) + 1)
        order = pair_order(rows.repeat(sizes), items)  # SQL promises no order within a group
        _extend(columns, [each[order] for each in (items, values, weights, _seconds(times))])
    if len(columns[2]) <= len(_ONES) and (columns[2] == 1).all():
        columns[2] = _ONES[: len(columns[2])]
    return Interactions(offsets_of(counts), columns[0], columns[1], n_items, columns[2], columns[3])


def _log(
    dialect: Dialect, users: Array, n_items: int, batches: Iterable[Sequence[Any]], settings: Mapping[str, TypeSetting]
) -> EventLog:
    """Unpack a row for each of the ascending `users`."""
    codes: dict[str, int] = {}
    columns: list[Array] = [np.empty(0, type_) for type_ in (np.int32, np.int32, np.float32, np.float64, np.int32)]
    orders = None
    for batch in batches:
        names, numbers, sizes, items, order_ids, weights, times = zip(*batch, strict=True)
        rows, types = users.searchsorted(numbers), np.array([codes.setdefault(name, len(codes)) for name in names])
        unpacked = dialect.unpacked(items, True), dialect.unpacked(weights, False), dialect.unpacked(times, True)
        if orders is None and any(order_ids):
            orders = np.zeros(len(columns[0]), np.int32)
        if orders is not None:
            _extend([orders], [_hashed(order_ids).repeat(sizes)])
        _extend(columns, [rows.repeat(sizes), *unpacked[:2], _seconds(unpacked[2]), types.repeat(sizes)])
    if not codes:
        return no_events(len(users), n_items)
    shape = len(users), max(n_items, int(columns[1].max()) + 1)
    logged = [LoggedType.of(name, settings.get(name)) for name in codes]
    return EventLog.from_events(shape, columns[0], columns[1], columns[2], columns[3], columns[4], logged, orders)


def _hashed(order_ids: Sequence[str]) -> Array:
    """Return a number for each id, 0 for an empty one. It need only tell one user's orders apart."""
    return np.array([crc32(each.encode()) for each in order_ids], np.uint32).view(np.int32)


def _seconds(times: Array) -> Array:
    return np.where(times == _UNDATED, np.nan, times / 1000)


def _extend(columns: list[Array], more: list[Array]) -> None:
    """Append to each column in place, so that the peak of memory is little more than the result."""
    for column, values in zip(columns, more, strict=True):
        column.resize(len(column) + len(values), refcheck=False)
        column[-len(values) :] = values
