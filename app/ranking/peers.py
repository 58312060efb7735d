"""A user with attributes and no history gets what the trained users most like them have liked."""

from functools import cached_property

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers
from app.data.dataset import Dataset
from app.kernels.ranking.cold_start import add_likes
from app.kernels.ranking.selection import best
from app.kernels.ranking.terms import WEIGHT_BITS, cosines
from app.ranking.content import rarity

_MAX_PEERS = 500
_MIN_PEERS = 3  # with fewer, a list would give away one person's history
_MAX_SEARCHED = 50_000
_SHARPNESS = 2


class Peers:
    def __init__(self, data: Dataset) -> None:
        self._data = data

    @cached_property
    def _index(self) -> tuple[Numbers, tuple[Array, Array], Floats]:
        """The newest users with both attributes and a history, their attributes, and each attribute's weight."""
        data, rows = self._data, self._data.user_features.rows
        able = (rows.row_counts > 0) & (data.ratings.row_counts + data.events.row_counts > 0)
        users = np.flatnonzero(able)[: -_MAX_SEARCHED - 1 : -1].astype(np.int32)
        spans = np.column_stack([rows.indptr[users], rows.indptr[users + 1]]).astype(np.uint32)
        weights = rarity(rows.column_counts, int(np.count_nonzero(rows.row_counts)))
        return users, (spans, _cells(rows.columns)), weights

    def scores(self, features: Numbers, erased: Mask) -> Floats | None:
        """Return the weighted share of the peers who liked each item, −∞ for none; None with too few peers."""
        data, (users, rows, rarities) = self._data, self._index
        own = np.array([[0, len(features)]], np.uint32), _cells(features)
        present = ~erased.take(data.user_numbers.take(users))
        likeness = cosines(rows, own, rarities, np.zeros(1, np.int32), np.ones(1, np.float32), present)
        nearest = best(likeness, likeness > 0, _MAX_PEERS)
        if len(nearest) < _MIN_PEERS:
            return None
        weights = (likeness[nearest] / likeness[nearest[_MIN_PEERS - 1]]).clip(max=1) ** _SHARPNESS
        weights /= weights.sum()
        likes = np.zeros(data.n_items, np.float32)
        add_likes(data.ratings.arrays, data.liked_from, users[nearest], weights, likes)
        add_likes(data.events.arrays, 0.0, users[nearest], weights, likes)
        return np.where(likes > 0, likes, np.float32(-np.inf))


def _cells(features: Numbers) -> Array:
    """Return the features as terms of equal weight."""
    return features.astype(np.uint32) << WEIGHT_BITS | 1
