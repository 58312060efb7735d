"""The scenarios that read the live counts, and so are the same for everyone: `trending` and `best_sellers`."""

from collections.abc import Iterator

import numpy as np

from app.kernels.ranking.scenarios import above_zero, rises
from app.ranking.activity import ROW
from app.ranking.scenarios.base import ListInputs
from app.ranking.score_source import ScoreSource
from app.ranking.sources import popular

_SHORT, _MIDDLE, _LONG = ROW["likes_6h"], ROW["likes_5d"], ROW["likes_30d"]


def trending(given: ListInputs) -> Iterator[ScoreSource]:
    """Yield the items whose share of likes is growing, and then the popular."""
    activity, counts = given.activity, given.activity.counts
    if not np.isnan(activity.now):
        scales = activity.fading[[_SHORT, _MIDDLE]]
        yield ScoreSource("trending", rises(counts[_SHORT], counts[_MIDDLE], counts[_LONG], scales))
    yield popular(given.model_set, activity, len(given.eligible))


def best_sellers(given: ListInputs) -> Iterator[ScoreSource]:
    """Yield the items that have been bought, by their sales, and then all items, by their likes less their dislikes."""
    counts, size = given.activity.counts, len(given.eligible)
    yield ScoreSource("popular", above_zero(counts[ROW["sales"]]))
    likes = np.zeros(max(size, counts.shape[1]), np.float32)
    likes[: counts.shape[1]] = counts[ROW["likes"]] - counts[ROW["dislikes"]]
    yield ScoreSource("popular", likes)
