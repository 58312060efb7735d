"""Runs the ranker over the first stage's scores."""

import math
from collections.abc import Container, Iterator
from functools import partial

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.kernels.ranking.network import sort_among
from app.ranking.activity import ItemActivity
from app.ranking.content import Content
from app.ranking.ranker.candidates import Candidates, candidates
from app.ranking.ranker.features import FEATURES
from app.ranking.ranker.network import Ranker
from app.ranking.score_source import ScoreSource
from app.ranking.user_context import UserContext

_VOTES, _DAY, _MONTH = (FEATURES.index(name) for name in ("votes", "likes_1d", "likes_30d"))
_LIKED_THIS_MONTH, _LIKED_OFTEN = math.log(0.5), math.log(2.5)


def reranked(
    ranker: Ranker, user: UserContext, first: ScoreSource, eligible: Mask, activity: ItemActivity, content: Content
) -> Iterator[ScoreSource]:
    """Yield the candidates with the ranker's scores, and then the rest of the first stage, moved to just below them."""
    found = candidates(user, first.scores, eligible, activity, content, ranker.repeat_rates)
    items, features, from_counts = found
    if not len(items):
        return
    scores = ranker.network.scores(features)
    # A replay has too few items that nobody has met to teach their order, so they keep the first stage's.
    sort_among(scores, features[:, _VOTES] < 0)
    dense = np.full(len(eligible), -np.inf, np.float32)
    dense[items] = scores
    yield ScoreSource(first.name, dense, partial(_explain, first), first.placement, _Trending(found, activity))
    if from_counts.start:
        yield first._replace(scores=first.scores + (scores.min() - first.scores[items[from_counts.start - 1]]))


class _Trending(Container[int]):
    """The candidates that recent likes brought in, or that have surged since the first stage was trained."""

    def __init__(self, found: Candidates, activity: ItemActivity) -> None:
        self._found, self._items, self._activity = found, found.items.tolist(), activity

    def __contains__(self, item: object) -> bool:
        place, features = self._items.index(item), self._found.features
        if place in self._found.from_counts:
            return bool(features.item(place, _MONTH) > _LIKED_THIS_MONTH)
        today = features.item(place, _DAY)
        surging = today > _LIKED_OFTEN and today > features.item(place, _MONTH) - math.log(2)
        return surging and self._activity.likes_since_training(self._items[place]) > math.exp(today) / 2


def _explain(first: ScoreSource, items: Numbers) -> tuple[Numbers, Floats]:
    """Give the first stage's reasons, and none for the items that it could not score."""
    scored = (items < len(first.scores)) & (first.scores.take(items, mode="clip") > -np.inf)
    if not first.explain or not scored.any():
        return items[:0], np.empty((len(items), 0), np.float32)
    own, some = first.explain(items[scored])
    contributions = np.zeros((len(items), len(own)), np.float32)
    contributions[scored] = some
    return own, contributions
