"""Whether the data that came after the live version has user and item the wrong way round."""

from collections.abc import Sequence

import numpy as np

from app.data.arrays import Array
from app.data.dataset import Dataset

_MIN_INTERACTIONS = 100
_ALIKE, _MORE_ALIKE = 0.4, 1.2  # a cosine, and a ratio of two
_ABOVE_CHANCE = 0.2  # of a cosine


SharedIds = Sequence[tuple[int, int]]
"""The user's number and the item's, for each id that names both."""


def looks_swapped(data: Dataset, earlier: Dataset, shared: SharedIds) -> bool:
    """Whether the ids that have been busy as users since `earlier` were busy as items in it, or the other way round.

    Each comparison is a cosine between counts by id, so ids that merely overlap, as serial numbers do, score little.
    """
    if not shared:
        return False
    as_user, as_item = np.array(shared).T
    numbers = as_user, data.user_numbers, data.visitors.numbers, earlier.user_numbers, earlier.visitors.numbers
    shape = 1 + max(int(each.max(initial=0)) for each in numbers), max(data.n_items, earlier.n_items)
    then, now = _counts(earlier, shape), _counts(data, shape)
    since = [np.maximum(after - before, 0) for before, after in zip(then, now, strict=True)]
    if min(each.sum() for each in (*then, *since)) < _MIN_INTERACTIONS:
        return False
    old_users, old_items, new_users, new_items = (each / np.linalg.norm(each) for each in (*then, *since))

    def crossed(users: Array, items: Array) -> float:
        return float(users[as_user] @ items[as_item])

    straight = float(max(new_users @ old_users, new_items @ old_items))
    weaker, stronger = sorted([crossed(new_users, old_items), crossed(old_users, new_items)])
    # The second test finds a swapped load among good rows, which make `straight` high.
    return stronger > max(_ALIKE, _MORE_ALIKE * straight) or weaker > crossed(old_users, old_items) + _ABOVE_CHANCE


def _counts(data: Dataset, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Return how many interactions each user and each item has, by number."""
    users, items = (np.zeros(size) for size in shape)
    users[data.user_numbers] = data.ratings.row_counts + data.events.row_counts
    items[: data.n_items] = data.ratings.column_counts + data.events.column_counts
    users[data.visitors.numbers] = 1
    return users, items + np.bincount(data.visitors.items, minlength=len(items))
