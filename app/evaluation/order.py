"""Whether the times in a dataset say in which order things happened."""

from dataclasses import replace

import numpy as np

from app.data.dataset import Dataset
from app.data.sparse import Interactions

_BATCH = 100  # this many rows in one millisecond came in one request
_FEED_HOURS = 24  # batches in more hours than this are a running feed, whose order is real
_LOOKED_AT = 2_000_000


def without_arrival_times(data: Dataset) -> Dataset:
    """The same data, with the rows of undated bulk loads undated again.

    An undated POST takes the present time, so such a load is a few huge ties whose order means nothing.
    Times that a sender gave are told apart by being whole seconds, or by not being tied.
    """
    return replace(data, ratings=_undate_loads(data.ratings), events=_undate_loads(data.events))


def _undate_loads(matrix: Interactions) -> Interactions:
    stride = 1 + len(matrix) // _LOOKED_AT
    sample = matrix.times[::stride]
    moments, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
    batches = moments[counts >= max(_BATCH / stride, 5)]
    # One arrival in a thousand falls on a whole second, so the batches are judged together.
    if not len(batches) or np.mean(batches % 1 == 0) > 0.5 or len(np.unique(batches // 3600)) > _FEED_HOURS:
        return matrix
    return replace(matrix, times=np.where(np.isin(matrix.times, batches), np.nan, matrix.times))


def is_ordered(data: Dataset) -> bool:
    """Whether most interactions are dated, and belong to users whose dates differ."""
    history = data.feedback
    counts = history.row_counts
    starts = history.indptr[:-1][counts > 0]
    if not len(starts) or np.count_nonzero(np.isnan(history.times)) > len(history) / 2:
        return False
    varied = history.latest[counts > 0] > np.fmin.reduceat(history.times, starts)
    return bool(counts[counts > 0][varied].sum() > counts[counts > 1].sum() / 2)
