"""Each user's events in time order, with their types."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers, Offsets, Stored, Times
from app.data.event_types import TypeSetting, names_purchase, resolve
from app.data.sparse import Interactions, Sparse, no_entries

_SIGNS = {"positive": 1, "negative": -1, "ignored": 0}


@dataclass(frozen=True)
class LoggedType(Stored, tag="LoggedType"):
    """A type of event, with the rules that were in force when the log was read."""

    name: str
    sign: int = 1  # 1 for positive, −1 for negative and 0 for ignored
    hidden_days: float = math.inf
    is_return: bool = False
    weight: float = 1.0  # as learnt: how many events of the commonest type one of these counts for

    @classmethod
    @lru_cache(1000)
    def of(cls, name: str, setting: TypeSetting | None = None) -> Self:
        rules = resolve(name, setting)
        return cls(name, _SIGNS[rules.meaning], rules.hidden_days, rules.is_return)


PLAIN_LIKE = LoggedType("")
"""The type of an item in a request's `history`, which no stored event can have."""


@dataclass(frozen=True, eq=False)
class EventLog(Sparse, tag="EventLog"):
    """A row for each user, undated events first. An item may occur many times, and a value is its event's weight."""

    times: Times
    codes: Numbers  # places in `types`
    types: tuple[LoggedType, ...]
    top_weight: float = 1.0  # of any type in the store, whether or not it is among these
    orders: Numbers | None = None  # a hash of each event's order id, or 0. Only training reads them

    @classmethod
    def from_events(
        cls,
        shape: tuple[int, int],
        users: Any,
        items: Any,
        weights: Any,
        times: Any,
        codes: Any,
        types: Sequence[LoggedType],
        orders: Numbers | None = None,
    ) -> Self:
        """Build it from events in any order."""
        users, items, times = np.asarray(users, np.int32), np.asarray(items, np.int32), np.asarray(times, np.float64)
        order = np.lexsort((items, np.fmax(times, -np.inf), users))
        return cls(
            users[order].searchsorted(np.arange(shape[0] + 1, dtype=np.int32)),
            items[order],
            np.asarray(weights, np.float32)[order],
            shape[1],
            times[order],
            np.asarray(codes, np.int32)[order],
            tuple(types),
            orders=None if orders is None else orders[order],
        )

    @classmethod
    def of_likes(cls, pairs: Interactions) -> Self:
        """Build it from one plain like for each pair."""
        shape, codes = (pairs.n_rows, pairs.n_columns), np.zeros(len(pairs))
        return cls.from_events(shape, pairs.rows(), pairs.columns, pairs.values, pairs.times, codes, [PLAIN_LIKE])

    def joined(self, other: Self) -> Self:
        """Return the events of both logs, which have the same rows."""
        if not len(self) or not len(other):
            return other if len(other) else self
        types = list(dict.fromkeys(self.types + other.types))
        codes = np.array(list(map(types.index, other.types)), np.int32).take(other.codes)
        parts = ((each.rows(), each.columns, each.values, each.times) for each in (self, other))
        users, items, weights, times = map(np.concatenate, zip(*parts, strict=True))
        shape = self.n_rows, max(self.n_columns, other.n_columns)
        return self.from_events(shape, users, items, weights, times, np.concatenate([self.codes, codes]), types)

    def weighted(self, weights: Mapping[str, float]) -> Self:
        """Give the types those weights. Any other type counts as much as the commonest."""
        if not weights:
            return self
        types = tuple(replace(each, weight=weights.get(each.name, 1.0)) for each in self.types)
        return replace(self, types=types, top_weight=max(weights.values()))

    @cached_property
    def type_values(self) -> Floats:
        """What an event of each type says of its item: the type's weight if it is positive, or else −1 or 0."""
        return np.array([each.weight if each.sign > 0 else each.sign for each in self.types], np.float32)

    @cached_property
    def purchase_types(self) -> Mask:
        return np.array([each.sign > 0 and names_purchase(each.name) for each in self.types], bool)

    @property
    def strongest_types(self) -> Mask:
        """Mark the types that count for as much as any in the store."""
        return self.type_values >= np.float32(self.top_weight)

    def _taken(self, positions: Array | slice, indptr: Offsets, columns: Numbers, n_columns: int) -> Self:
        values, times, codes = self.values[positions], self.times[positions], self.codes[positions]
        orders = None if self.orders is None else self.orders[positions]
        return type(self)(indptr, columns, values, n_columns, times, codes, self.types, self.top_weight, orders)


def no_events(n_rows: int, n_columns: int) -> EventLog:
    empty = no_entries(n_rows, n_columns)
    return EventLog(*empty.arrays, n_columns, empty.times, empty.columns, ())
