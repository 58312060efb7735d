"""Everything that a model may learn from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.config import DEFAULT_SCALE, Scale
from app.data.arrays import Floats, Mask, Stored, Times
from app.data.features import Description, Features
from app.data.sparse import Interactions

UNKNOWN = 0
"""Users and items are numbered from 1. Row and column 0 stay empty, and stand for any that a model never saw."""

_AT_A_TIME = 50_000  # ratings; an API worker has no room for a copy of them all


@dataclass(frozen=True, eq=False)
class Dataset(Stored, tag="Dataset"):
    """Rows are user numbers and columns item numbers. A user or item may well have no interactions."""

    ratings: Interactions
    events: Interactions  # a pair's value is its strength, and its time that of the latest event
    user_features: Features
    item_features: Features
    scale: tuple[float, float]
    liked_from: float
    texts: tuple[str, ...] = ()  # one per item, when a model has asked for them

    @classmethod
    def of(
        cls,
        ratings: Interactions,
        events: Interactions | None = None,
        users: Mapping[int, Description] | None = None,
        items: Mapping[int, Description] | None = None,
        scale: Scale = DEFAULT_SCALE,
        liked_from: float | None = None,
        texts: tuple[str, ...] = (),
    ) -> Self:
        shape = ratings.n_rows, ratings.n_columns
        if liked_from is None:
            liked_from = top_quarter(*((ratings.values.min(), ratings.values.max()) if len(ratings) else scale))
        return cls(
            ratings,
            Interactions.from_pairs(shape) if events is None else events,
            Features.learn(shape[0], users or {}),
            Features.learn(shape[1], items or {}),
            (float(scale.low), float(scale.high)),
            liked_from,
            texts,
        )

    def with_users(self, ratings: Interactions, events: Interactions, users: Mapping[int, Description]) -> Self:
        """Other users of the same items, to be folded in."""
        return self.for_users(ratings, events, self.user_features.encode(ratings.n_rows, users))

    def only(self, user: int) -> Self:
        """That user alone, as row 0."""
        if self.n_users == 1:
            return self
        return self.for_users(self.ratings.only(user), self.events.only(user), self.user_features.only(user))

    def for_users(self, ratings: Interactions, events: Interactions, features: Features) -> Self:
        """The units in which models were trained stay, and so does the time of their newest data."""
        other = type(self)(ratings, events, features, self.item_features, self.scale, self.liked_from, self.texts)
        vars(other).update(mean=self.mean, spread=self.spread, newest=self.newest)
        return other

    @property
    def n_users(self) -> int:
        return self.ratings.n_rows

    @property
    def n_items(self) -> int:
        return self.ratings.n_columns

    @cached_property
    def mean(self) -> float:
        return float(self.ratings.values.mean(dtype=np.float64)) if len(self.ratings) else sum(self.scale) / 2

    @cached_property
    def spread(self) -> float:
        """The ratings' standard deviation, or 1 if they do not vary: the unit in which models train."""
        values, firsts = self.ratings.values, range(0, len(self.ratings), _AT_A_TIME)
        squares = (np.square(values[first : first + _AT_A_TIME] - np.float64(self.mean)).sum() for first in firsts)
        deviation = math.sqrt(sum(squares) / max(len(values), 1))
        return deviation if deviation > 1e-6 * max(abs(self.mean), 1e-6) else 1.0

    @cached_property
    def newest(self) -> float:
        """The time of the latest interaction, from which recency counts back; NaN if none is dated."""
        return float(np.fmax.reduce(np.fmax(self.ratings.latest, self.events.latest), initial=np.nan))

    @cached_property
    def presents(self) -> Times:
        """What counts as now for each user: `newest`, or their own latest time. Other rows have no say."""
        presents = np.fmax(self.ratings.latest, self.newest)
        return np.fmax(presents, self.events.latest) if len(self.events) else presents

    @cached_property
    def active_items(self) -> Mask:
        """The items that have a rating or an event: those that a model can have learnt from behaviour."""
        return np.logical_or(self.ratings.column_counts, self.events.column_counts)

    def standardised(self) -> Floats:
        return (self.ratings.values - np.float32(self.mean)) / np.float32(self.spread)

    def event_strengths(self) -> Floats:
        """For each rating, the strength of the same pair's events."""
        strengths = np.zeros(len(self.ratings), np.float32)
        if len(self.events):
            rated, active = self.ratings.pair_keys(), self.events.pair_keys()
            _, here, there = np.intersect1d(rated, active, assume_unique=True, return_indices=True)
            strengths[here] = self.events.values[there]
        return strengths

    @cached_property
    def feedback(self) -> Interactions:
        """N(u): every pair with a rating or an event.

        The value is 1 if the item is liked and else 0: a rating decides, and an event alone is a like.
        The weight is the rating's weight plus the events' strength.
        """
        ratings, events = self.ratings, self.events
        liked = (ratings.values >= np.float32(self.liked_from)).astype(np.float32)
        if not len(events):
            return Interactions(ratings.indptr, ratings.columns, liked, self.n_items, ratings.weights, ratings.times)
        keys, place = np.unique(np.concatenate([ratings.pair_keys(), events.pair_keys()]), return_inverse=True)
        rated, active = place[: len(ratings)], place[len(ratings) :]
        values, weights, times = np.ones(len(keys)), np.zeros(len(keys)), np.full(len(keys), np.nan)
        values[rated], weights[rated], times[rated] = liked, ratings.weights, ratings.times
        weights[active] += events.values
        times[active] = np.fmax(times[active], events.times)
        users, items = np.divmod(keys, self.n_items)
        return Interactions.from_pairs((self.n_users, self.n_items), users, items, values, weights, times)


def top_quarter(lowest: float, highest: float) -> float:
    """The rating from which an item counts as liked, unless a setting says otherwise."""
    return float(highest - (highest - lowest) / 4)
