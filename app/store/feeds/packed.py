"""Ratings and events packed into a few SQL rows for each user, and unpacked into arrays."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from app.data.arrays import Array
from app.data.event_log import EventLog, LoggedType, no_events
from app.data.event_types import TypeSetting
from app.data.sparse import Interactions, offsets_of, pair_order
from app.store.bulk_loads import MODEL_TIME
from app.store.engine.dialect import Dialect

_UNDATED = -(2**53)
_ONES = np.ones(50_000, np.float32)  # the weights of most histories, of which a worker caches thousands


def selections(dialect: type[Dialect], condition: str, by_order: bool = False) -> tuple[str, str]:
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


def unpack_ratings(dialect: Dialect, users: Array, n_items: int, batches: Iterable[Sequence[Any]]) -> Interactions:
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


def unpack_log(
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
