"""Finds the users who did so much more than anyone else that they would move everyone's lists: crawlers, as a rule."""

import numpy as np

from app.data.arrays import Array, Mask, distinct
from app.data.event_log import EventLog
from app.data.sparse import Interactions

_REFERENCE_RANK = 10  # a user is compared with the tenth busiest, or with the median one in a small store
_MAX_ITEMS_RATIO, _MAX_ENTRIES_RATIO = 3, 6
_MIN_ITEMS_LIMIT, _MIN_ENTRIES_LIMIT = 200, 2000


def too_busy(ratings: Interactions, log: EventLog) -> tuple[Mask, int]:
    """Mark those users, and return the most items that a user may have met without being one."""
    pairs = distinct(log.pair_keys())
    items = np.maximum(ratings.row_counts, np.bincount(pairs // log.n_columns, minlength=log.n_rows))
    entries = ratings.row_counts + log.row_counts
    max_items = max(_MIN_ITEMS_LIMIT, _MAX_ITEMS_RATIO * _reference(items))
    max_entries = max(_MIN_ENTRIES_LIMIT, _MAX_ENTRIES_RATIO * _reference(entries))
    return (items > max_items) | (entries > max_entries), max_items


def _reference(counts: Array) -> int:
    busiest = np.sort(counts[counts > 0])[::-1]
    return int(busiest[min(_REFERENCE_RANK - 1, len(busiest) // 2)]) if len(busiest) else 0
