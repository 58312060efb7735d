"""Whether the times in a dataset say in which order things happened."""

import numpy as np

from app.data.dataset import Dataset
from app.data.sparse import Interactions


def is_ordered(data: Dataset) -> bool:
    """Whether the ratings and events together have an order."""
    return has_order(data.pairs)


def has_order(history: Interactions) -> bool:
    """Whether most entries are dated, and belong to users whose dates differ."""
    counts = history.row_counts
    starts = history.indptr[:-1][counts > 0]
    if not len(starts) or np.count_nonzero(np.isnan(history.times)) > len(history) / 2:
        return False
    varied = history.latest[counts > 0] > np.fmin.reduceat(history.times, starts)
    return bool(counts[counts > 0][varied].sum() > counts[counts > 1].sum() / 2)
