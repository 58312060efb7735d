"""Who should hear of an item: the users who like the items most like it."""

from typing import NamedTuple, Self

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers
from app.data.sparse import Interactions
from app.kernels.ranking.selection import best
from app.ranking.activity import ROW
from app.ranking.pipeline import ListPipeline
from app.ranking.sources import alike_items

_ALIKE = 50  # items
_HALF_LIFE, _LASTING = 90 * 86_400, 0.3  # of a like
_BREADTH_POWER = 0.25
_AT_ONCE = 5_000_000  # entries; an API worker has no room for a copy of them all


class AudienceScorer(NamedTuple):
    """Scores users for one item."""

    item: int
    alike: Numbers
    weights: Floats
    now: float

    @classmethod
    def of(cls, pipeline: ListPipeline, item: int) -> Self:
        """Find the liked items most like this one. If nothing is known of it, the most liked of all stand in."""
        model_set, catalogue, cold_start, activity = pipeline
        liked, likes = np.zeros(catalogue.size, bool), activity.counts[ROW["likes"], : catalogue.size]
        liked[: len(likes)] = likes > 0
        alike, weights = alike_items(model_set, item, liked, _ALIKE, cold_start, activity)
        if not len(alike):
            alike = activity.most_liked("likes", liked, _ALIKE)
            weights = np.ones(len(alike), np.float32)
        return cls(item, alike, weights, activity.now)

    def scores(self, pairs: Interactions) -> Floats:
        """Score each row by Σ weight · value over the alike items, recent ones counting more.

        Someone who likes everything is discounted. A user who has met the item, or whose sum is not above 0, gets −∞.
        """
        by_item = np.zeros(max(pairs.n_columns, self.item + 1, self.alike.max(initial=0) + 1), np.float32)
        by_item[self.alike], by_item[self.item] = self.weights, np.nan  # which makes the whole sum NaN
        places = _entries_of(pairs, by_item != 0)
        fading = _LASTING + (1 - _LASTING) * np.exp2(-np.fmax(self.now - pairs.times[places], 0) / _HALF_LIFE)
        rows = pairs.indptr.searchsorted(places, side="right") - 1
        sums = np.bincount(rows, by_item[pairs.columns[places]] * pairs.values[places] * fading, pairs.n_rows)
        scores = sums / np.maximum(np.diff(pairs.indptr), 1) ** _BREADTH_POWER
        return np.where(scores > 0, scores, -np.inf).astype(np.float32)


def top_users(numbers: Numbers, scores: Floats, n: int) -> tuple[Numbers, Floats]:
    """Return the `n` best of those users that have a score, with their scores."""
    places = best(scores, np.ones(len(scores), bool), n)
    return numbers[places], scores[places]


def _entries_of(pairs: Interactions, items: Mask) -> Array:
    """Return the places of the entries whose items are marked."""
    firsts = range(0, len(pairs) + 1, _AT_ONCE)
    return np.concatenate([np.flatnonzero(items[pairs.columns[first : first + _AT_ONCE]]) + first for first in firsts])
