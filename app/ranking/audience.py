"""Who should hear of an item: the users who like the items most like it."""

import numpy as np

from app.data.arrays import Array, Floats, Numbers
from app.data.sparse import Interactions

ALIKE = 50  # items
_HALF_LIFE, _LASTING = 90 * 86_400, 0.3  # of a like
_BREADTH_POWER = 0.25
_AT_ONCE = 5_000_000  # entries; an API worker has no room for a copy of them all


def audience_scores(pairs: Interactions, item: int, alike: Numbers, weights: Floats, now: float) -> Floats:
    """Score each row of `pairs`: Σ weight · value over the `alike` items, recent ones counting more.

    Someone who likes everything is discounted. A user who has met the item, or whose sum is not above 0, gets −∞.
    """
    by_item = np.zeros(max(pairs.n_columns, item + 1, alike.max(initial=0) + 1), np.float32)
    by_item[alike], by_item[item] = weights, np.nan
    places = _entries_of(pairs, by_item != 0)
    ages = np.fmax(now - pairs.times[places], 0)
    fading = _LASTING + (1 - _LASTING) * np.exp2(-ages / _HALF_LIFE)
    rows = pairs.indptr.searchsorted(places, side="right") - 1
    sums = np.bincount(rows, by_item[pairs.columns[places]] * pairs.values[places] * fading, pairs.n_rows)
    scores = sums / np.maximum(np.diff(pairs.indptr), 1) ** _BREADTH_POWER
    return np.where(scores > 0, scores, -np.inf).astype(np.float32)  # NaN is not above 0


def _entries_of(pairs: Interactions, items: Array) -> Array:
    """Return the places of the entries whose items are marked."""
    firsts = range(0, len(pairs) + 1, _AT_ONCE)
    return np.concatenate([np.flatnonzero(items[pairs.columns[first : first + _AT_ONCE]]) + first for first in firsts])
