"""The items that the ranker chooses among for one user, and its features for each."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.data.dataset import Dataset
from app.kernels.ranking.features import add_trending, describe
from app.kernels.ranking.selection import best
from app.kernels.ranking.user_features import repeat_features
from app.models.blends.list_blend import ListBlend
from app.ranking.activity import HALF_LIVES, RANKER_COUNTS, ROW, ItemActivity
from app.ranking.content import Content
from app.ranking.model_set import LIST_BLEND
from app.ranking.ranker.features import FEATURES, REPEAT_FEATURES
from app.ranking.user_context import UserContext

_FIRST_OF_EACH_GROUP = "next_item_last", "tastes_last", "words_last", "likes_1h", "is_stranger", "met"
_STARTS, _REPEATS = np.array(list(map(FEATURES.index, _FIRST_OF_EACH_GROUP))), FEATURES.index("met")
_NO_RARITY = np.empty(0, np.float32)
_FROM_FIRST_STAGE, _FROM_EACH_COUNT, _OWN = 64, 16, 64
_TRENDING_ROWS = np.array([ROW["likes_1h"], ROW["likes_1d"], ROW["likes_30d"]])
# Nearly a count over its half-life in hours. The power gives the longer and surer counts a little more say.
_RATES = ((HALF_LIVES[: ROW["likes"]] / 3600) ** -0.85).astype(np.float32)
_CHOSEN_OFTEN = REPEAT_FEATURES.index("chosen_often")
_PRIOR_CHOICES = 10


class Candidates(NamedTuple):
    items: Numbers  # the first stage's best in its order, then the trending, then the user's own
    features: Floats  # a row for each, and a column for each of FEATURES
    from_counts: tuple[int, int]  # the start and stop of those that only the counts brought


def candidates(
    user: UserContext, scores: Floats, eligible: Mask, activity: ItemActivity, content: Content, repeat_rates: Floats
) -> Candidates:
    """Gather and describe the candidates. `scores` is the first stage's.

    With no `repeat_rates`, nobody in the store chooses an item twice, and the user's own items are like any others.
    """
    own = user.items[:0]
    if len(repeat_rates) and (allowed := eligible.take(user.items, mode="clip") & (user.items < len(eligible))).any():
        of_own = _repeat_features(user, activity.now)
        places = best(of_own[:, _CHOSEN_OFTEN].copy(), allowed, _OWN)
        own, eligible = user.items.take(places), eligible.copy()
        eligible[user.items[allowed]] = False
    first = best(scores, eligible, _FROM_FIRST_STAGE)
    new = add_trending(activity.counts, activity.peaks, _TRENDING_ROWS, _FROM_EACH_COUNT, eligible, first)
    items = np.concatenate([new, own]) if len(own) else new

    features = np.zeros((len(items), len(FEATURES)), np.float32)
    if len(items):
        _describe(user, scores, items, len(first), activity, content, features)
    if len(own):
        features[len(new) :, _REPEATS:-1] = of_own[places]
        features[len(new) :, -1] = repeat_rates.take(own, mode="clip")
    return Candidates(items, features, (len(first), len(new)))


def _repeat_features(user: UserContext, now: float) -> Floats:
    log = user.history.log
    span = log.span(user.row)
    events = log.columns[span], log.type_values.take(log.codes[span]), log.times[span]
    return repeat_features(user.items, user.values, events, now)


def _describe(
    user: UserContext,
    scores: Floats,
    items: Numbers,
    from_first_stage: int,
    activity: ItemActivity,
    content: Content,
    features: Floats,
) -> None:
    """Write every feature but those of repeats."""
    blend: ListBlend = user.batch.scorer(LIST_BLEND)  # type: ignore[assignment]
    row, log = user.row, user.history.log
    describe(
        items,
        (scores, from_first_stage, blend.tastes_of(row), blend.traits_of(row)),
        blend.all_tables,
        (content.terms.arrays, content.rarity if content.terms.filled else _NO_RARITY),
        (activity.counts[: len(RANKER_COUNTS)], activity.fading, _RATES, activity.now),
        (user.items, user.values, user.pairs.times[user.pairs.span(row)], log.times[log.span(row)]),
        _STARTS,
        features,
    )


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
