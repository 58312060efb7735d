"""Everything that a model may learn from."""

import math
import time
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.config import DEFAULT_SCALE, Scale
from app.data.arrays import Array, Floats, Mask, Numbers, Stored, Times
from app.data.clock import newest_time
from app.data.event_log import EventLog, no_events
from app.data.features import Description, Features
from app.data.feedback import EventFeedback, Thresholds, combine, learn_type_weights, rating_thresholds, read_events
from app.data.outliers import too_busy
from app.data.sparse import Interactions, no_entries
from app.data.visitors import MIN_VISITORS, NO_VISITORS, Visitors

UNKNOWN = 0
"""Users and items are numbered from 1. Row and column 0 stay empty, and stand for any that a model never saw."""

_AT_A_TIME = 50_000  # ratings; an API worker has no room for a copy of them all


@dataclass(frozen=True, eq=False)
class Dataset(Stored, tag="Dataset"):
    """Rows are users and columns are item numbers. A user or item may well have no interactions."""

    ratings: Interactions
    events: Interactions  # the pairs that events make liked, as `read_events` describes them
    user_features: Features
    item_features: Features
    scale: tuple[float, float]
    liked_from: float
    texts: tuple[str, ...] = ()  # one per item, when a model has asked for them
    disliked_below: float = -math.inf
    event_feedback: EventFeedback | None = None  # None if `events` says it all: one plain like for each pair
    type_weights: dict[str, float] = field(default_factory=dict)
    max_user_items: float = math.inf  # a user who has met more is too busy
    numbers: Numbers | None = None  # of each row's user, ascending; None if a user's row is their number
    visitors: Visitors = NO_VISITORS  # who have no rows

    @classmethod
    def of(
        cls,
        ratings: Interactions,
        events: EventLog | Interactions | None = None,
        users: Mapping[int, Description] | None = None,
        items: Mapping[int, Description] | None = None,
        scale: Scale = DEFAULT_SCALE,
        liked_from: float | None = None,
        texts: tuple[str, ...] = (),
        ignored: Sequence[int] = (),
        compact: bool = False,
    ) -> Self:
        """Apply the feedback policy to data whose rows are user numbers. Events given as pairs are plain likes.

        With `compact`, only the users from whom the models can learn keep a row.
        """
        shape = ratings.n_rows, ratings.n_columns
        log = EventLog.of_likes(events) if isinstance(events, Interactions) else events or no_events(*shape)
        left_out, max_user_items = too_busy(ratings, log)
        left_out[list(ignored)] = True
        if left_out.any():
            ratings, log = (ratings.select(~left_out[ratings.rows()]), log.select(~left_out[log.rows()]))
        thresholds, type_weights = (
            rating_thresholds(ratings.values, scale, liked_from, len(log) > 0),
            learn_type_weights(log),
        )
        log, user_features = log.weighted(type_weights), Features.learn(shape[0], users or {})
        numbers, visitors = None, NO_VISITORS
        if compact:
            numbers, visitors = _users_to_learn_from(ratings, log, user_features, left_out)
            ratings, log = ratings.take_rows(numbers), log.take_rows(numbers)
            user_features = user_features.take_rows(numbers)
        liked, event_feedback = read_events(log)
        return cls(
            ratings,
            liked,
            user_features,
            Features.learn(shape[1], items or {}),
            (float(scale.low), float(scale.high)),
            thresholds.liked_from,
            texts,
            thresholds.disliked_below,
            event_feedback,
            type_weights,
            max_user_items,
            numbers,
            visitors,
        )

    def with_interactions(self, ratings: Interactions, log: EventLog) -> Self:
        """Return the same users and policy with other interactions, such as the training part of a split.

        The visitors who came after the last of those interactions are left out, so that it does not see the future.
        """
        liked, event_feedback = read_events(log)
        last = np.fmax(*(np.fmax.reduce(each.times, initial=np.nan) for each in (ratings, log)))
        visitors = self.visitors.select(~(self.visitors.times > last))
        return replace(self, ratings=ratings, events=liked, event_feedback=event_feedback, visitors=visitors)

    def without_pairs(self, held: Mask) -> Self:
        """Return the same data without the ratings and events of those entries of `pairs`."""
        if not len(self.log):
            return replace(self, ratings=self.ratings.select(~held))
        keys = self.pairs.pair_keys()[held]
        ratings, log = self.ratings, self.log
        return self.with_interactions(
            ratings.select(~np.isin(ratings.pair_keys(), keys)), log.select(~np.isin(log.pair_keys(), keys))
        )

    def with_users(self, ratings: Interactions, log: EventLog, users: Mapping[int, Description]) -> Self:
        """Return other users of the same items, to be folded in."""
        return self.for_users(ratings, log, self.user_features.encode(ratings.n_rows, users))

    def for_users(self, ratings: Interactions, log: EventLog, features: Features) -> Self:
        """The same, for users whose attributes are already encoded."""
        return self._with_rows(ratings, *read_events(log.weighted(self.type_weights)), features)

    def only(self, user: int) -> Self:
        """Return that user alone, as row 0."""
        if self.n_users == 1:
            return self
        return self.mapped(lambda matrix: matrix.only(user), self.user_features.only(user))

    def take_users(self, users: Array) -> Self:
        """Return those users as rows 0, 1 and so on."""
        return self.mapped(lambda matrix: matrix.take_rows(users), self.user_features.take_rows(users))

    def resized(self, n_items: int) -> Self:
        """Return the same users with that many items. Interactions with later ones are dropped."""
        return self if n_items == self.n_items else self.mapped(lambda matrix: matrix.resized(n_items))

    def mapped(self, change: Callable[[Any], Any], features: Features | None = None) -> Self:
        """Apply one change to the ratings, the event log and each matrix that was derived from it."""
        parts = self.event_feedback
        parts = parts and EventFeedback(change(parts.log), change(parts.negative), change(parts.hidden))
        return self._with_rows(
            change(self.ratings), change(self.events), parts, self.user_features if features is None else features
        )

    def _with_rows(
        self, ratings: Interactions, events: Interactions, event_feedback: EventFeedback | None, features: Features
    ) -> Self:
        """The policy stays, and so do the units in which models were trained and the time of their newest data."""
        policy = self.scale, self.liked_from, self.texts, self.disliked_below, event_feedback, self.type_weights
        other = type(self)(ratings, events, features, self.item_features, *policy)
        vars(other).update(mean=self.mean, spread=self.spread, newest=self.newest)
        return other

    @cached_property
    def log(self) -> EventLog:
        return self.event_feedback.log if self.event_feedback else EventLog.of_likes(self.events)

    @property
    def has_whole_histories(self) -> bool:
        """Whether each row holds all of its user's ratings and events. Those that 0.1.0 wrote hold only pairs."""
        return self.numbers is not None and self.event_feedback is not None

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.liked_from, self.disliked_below)

    @property
    def n_users(self) -> int:
        return self.ratings.n_rows

    @cached_property
    def user_numbers(self) -> Numbers:
        """The number of each row's user."""
        return np.arange(self.n_users, dtype=np.int32) if self.numbers is None else self.numbers

    def row_of(self, number: int) -> int:
        """Return the row of the user with that number, or `UNKNOWN` if they have none."""
        numbers = self.user_numbers.data
        row = bisect_left(numbers, number)
        return row if row < len(numbers) and numbers[row] == number else UNKNOWN

    def rows_of(self, numbers: Array) -> Numbers:
        """The same for many users."""
        rows = self.user_numbers.searchsorted(numbers.astype(np.int32, copy=False))
        return np.where(self.user_numbers.take(rows, mode="clip") == numbers, rows, UNKNOWN).astype(np.int32)

    def ratings_by(self, other: "Dataset") -> Interactions:
        """Return this data's ratings by the other's users, in the other's rows."""
        return self.ratings.take_rows(self.rows_of(other.user_numbers))

    @property
    def n_interactions(self) -> int:
        return len(self.ratings) + len(self.events) + len(self.visitors)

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
        """The time from which recency counts back: that of the latest interaction, strays aside. NaN if undated."""
        liked_at = self.visitors.times[self.visitors.values > 0]
        return newest_time(np.append(np.fmax(self.ratings.latest, self.events.latest), liked_at))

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
    def pairs(self) -> Interactions:
        """Every pair that a user has met: liked (1 or more), neither (0) or disliked (−1). See `combine`."""
        parts = self.event_feedback
        negative = parts.negative if parts else no_entries(1, self.n_items)
        return combine(self.ratings, self.thresholds, self.events, negative)

    @cached_property
    def feedback(self) -> Interactions:
        """The pairs that are not disliked, which are all that list models see."""
        pairs = self.pairs
        return pairs if pairs.values.min(initial=0) >= 0 else pairs.select(pairs.values >= 0)

    def hidden_items(self, user: int) -> Numbers:
        """Return the items that the user's lists leave out just now: those rated, and those that an event hides."""
        rated, parts = self.ratings.columns[self.ratings.span(user)], self.event_feedback
        hidden = parts.hidden if parts else self.events
        if not len(hidden):
            return rated
        span = hidden.span(user)
        items = hidden.columns[span]
        return np.concatenate([rated, items[hidden.times[span] > time.time()] if parts else items])


def _users_to_learn_from(
    ratings: Interactions, log: EventLog, features: Features, left_out: Mask
) -> tuple[Numbers, Visitors]:
    """Return the numbers of the users who need a row, and the one-event visitors, who do not."""
    needs_row = (ratings.row_counts > 0) | (log.row_counts > 1) | ((features.rows.row_counts > 0) & ~left_out)
    needs_row[UNKNOWN] = True
    visiting = ~needs_row & (log.row_counts == 1)
    if np.count_nonzero(visiting) < MIN_VISITORS:
        return np.flatnonzero(needs_row | visiting).astype(np.int32), NO_VISITORS
    return np.flatnonzero(needs_row).astype(np.int32), Visitors.of(log, visiting)
