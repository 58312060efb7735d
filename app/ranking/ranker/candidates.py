"""The items that the ranker chooses among for one user, and its features for each."""

import math
from typing import NamedTuple

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.data.dataset import Dataset
from app.kernels.ranking.features import (
    add_trending,
    count_features,
    repeat_features,
    score_features,
    table_features,
    user_features,
)
from app.kernels.ranking.selection import best
from app.models.blends.list_blend import ListBlend
from app.ranking.activity import HALF_LIVES, RANKER_COUNTS, ROW, ItemActivity
from app.ranking.ranker.features import FEATURES, REPEAT_FEATURES
from app.ranking.user_context import UserContext

_TABLES, _COUNTS, _USER, _REPEATS = map(FEATURES.index, ("next_item_last", "likes_1h", "is_stranger", "met"))
_FROM_FIRST_STAGE, _FROM_EACH_COUNT, _OWN = 64, 16, 64
_TRENDING_ROWS = np.array([ROW["likes_1h"], ROW["likes_1d"], ROW["likes_30d"]])
_FADING = -math.log(2) / HALF_LIVES
_CHOSEN_OFTEN = REPEAT_FEATURES.index("chosen_often")
_PRIOR_CHOICES = 10


class Candidates(NamedTuple):
    items: Numbers  # the first stage's best in its order, then the trending, then the user's own
    features: Floats  # a row for each, and a column for each of FEATURES
    from_counts: range  # the places of those that only the counts brought


def candidates(
    user: UserContext, blend: ListBlend, scores: Floats, eligible: Mask, activity: ItemActivity, repeat_rates: Floats
) -> Candidates:
    """Gather and describe the candidates. `scores` is the first stage's, and `blend` is folded in to the user's batch.

    With no `repeat_rates`, nobody in the store chooses an item twice, and the user's own items are like any others.
    """
    span, log, counts, now = (
        user.pairs.span(user.row),
        user.history.log,
        activity.counts[: len(RANKER_COUNTS)],
        activity.now,
    )
    events, times = log.span(user.row), user.pairs.times[span]
    own = user.items[:0]
    if len(repeat_rates) and (allowed := eligible.take(user.items, mode="clip") & (user.items < len(eligible))).any():
        logged = log.columns[events], log.type_values.take(log.codes[events]), log.times[events]
        of_own = repeat_features(user.items, user.values, logged, now)
        places = best(of_own[:, _CHOSEN_OFTEN].copy(), allowed, _OWN)
        own, eligible = user.items.take(places), eligible.copy()
        eligible[user.items[allowed]] = False
    first = best(scores, eligible, _FROM_FIRST_STAGE)
    new = add_trending(counts, _TRENDING_ROWS, _FROM_EACH_COUNT, eligible, first)
    items = np.concatenate([new, own]) if len(own) else new

    features = np.zeros((len(items), len(FEATURES)), np.float32)
    if len(items):
        score_features(scores, blend.tastes_of(user.row), items, len(first), features)
        table_features(blend.all_tables, (user.items, user.values, times), items, features[:, _TABLES:])
        count_features(counts, _FADING * np.nan_to_num(now - activity.origin), items, features[:, _COUNTS:])
        user_features(user.values, times, log.times[events], now, features[:, _USER:_REPEATS])
    if len(own):
        features[len(new) :, _REPEATS:-1] = of_own[places]
        features[len(new) :, -1] = repeat_rates.take(own, mode="clip")
    return Candidates(items, features, range(len(first), len(new)))


def repeat_rates(data: Dataset) -> Floats:
    """Return the log-odds that a choice of each item is a repeat, and last the store's own. Empty if there are none."""
    log = data.log.select(data.log.type_values[data.log.codes] > 0)
    keys = log.pair_keys()
    order = keys.argsort(kind="stable")  # and so by time within a pair
    again = (np.diff(keys[order]) == 0) & (np.diff(log.times[order]) > 0)
    if not again.any():
        return np.empty(0, np.float32)
    repeats = np.bincount(log.columns[order[1:][again]], minlength=data.n_items + 1)
    choices, usual = np.append(log.column_counts, 0), again.mean() * len(again) / len(log)
    share = (repeats + _PRIOR_CHOICES * usual) / (choices + _PRIOR_CHOICES)
    return np.asarray(np.log(share / (1 - share)), np.float32)
