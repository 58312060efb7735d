"""Runs the ranker over the first stage's scores."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.kernels.ranking.network import sort_among, trending_among
from app.ranking.activity import ItemActivity
from app.ranking.content import Content
from app.ranking.ranker.candidates import candidates
from app.ranking.ranker.features import FEATURES
from app.ranking.ranker.network import Ranker
from app.ranking.score_source import ScoreSource, only_for
from app.ranking.user_context import UserContext

_COUNTS, _VOTES = FEATURES.index("likes_1h"), FEATURES.index("votes")


def reranked(
    ranker: Ranker, user: UserContext, first: ScoreSource, eligible: Mask, activity: ItemActivity, content: Content
) -> Iterator[ScoreSource]:
    """Yield the candidates with the ranker's scores, and then the rest of the first stage, moved to just below them."""
    items, features, from_counts = candidates(user, first.scores, eligible, activity, content, ranker.repeat_rates)
    if not len(items):
        return
    scores = ranker.network.scores(features)
    # A replay has too few items that nobody has met to teach their order, so they keep the first stage's.
    sort_among(scores, features[:, _VOTES] < 0)
    trending = trending_among(items, from_counts, features[:, _COUNTS:], *activity.likes_now_and_trained())
    dense = only_for(items, scores, len(eligible))
    yield ScoreSource(first.name, dense, partial(_explain, first), first.placement, trending.tolist())
    if from_first_stage := from_counts[0]:
        yield first._replace(scores=first.scores + (scores.min() - first.scores[items[from_first_stage - 1]]))


def _explain(first: ScoreSource, items: Numbers) -> tuple[Numbers, Floats]:
    """Give the first stage's reasons, and none for the items that it could not score."""
    scored = (items < len(first.scores)) & (first.scores.take(items, mode="clip") > -np.inf)
    if not first.explain or not scored.any():
        return items[:0], np.empty((len(items), 0), np.float32)
    own, some = first.explain(items[scored])
    contributions = np.zeros((len(items), len(own)), np.float32)
    contributions[scored] = some
    return own, contributions
