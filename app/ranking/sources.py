"""The pipeline's sources: what scores the items of a list, best source first.

Each function is a generator, so a later source is not computed unless the earlier ones leave the list short.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.kernels.ranking.selection import best
from app.kernels.ranking.terms import favour_popular
from app.ranking.activity import ItemActivity
from app.ranking.cold_start import ColdStart
from app.ranking.fans import fan_bonuses, raised
from app.ranking.model_set import LIST_BLEND, POPULAR, ModelSet, Source
from app.ranking.placement import Placement
from app.ranking.ranker.network import Ranker
from app.ranking.ranker.stage import reranked
from app.ranking.score_source import ScoreSource
from app.ranking.user_context import UserContext

_NOT_LIKED = -0.3  # what an item that was not liked counts against those described like it
_TIE_BREAK = 1e-3
_DESCRIPTION_WEIGHT, _BLEND_RANGE = 10, 2  # in the blend's units: what the likest item gains, and the most popular


def sources_for_user(
    user: UserContext, model: str, eligible: Mask, cold: ColdStart, activity: ItemActivity
) -> Iterator[ScoreSource]:
    """Yield the model, and the fallbacks for what it cannot score. `eligible` may be longer than the trained catalogue.

    The fallbacks are likeness to the user's items by description, users with the same attributes, and popularity.
    """
    model_set = user.batch.model_set
    if model != POPULAR:
        described = cold.content.any_described and len(user.items)
        by_description_first = described and cold.placement.barely_learnt(user.items)
        if model == LIST_BLEND and model_set.ranker:
            if not by_description_first:
                yield from _by_attributes(user, model, cold)
            yield from _both_stages(model_set.ranker, user, eligible, cold, activity)
        elif user.modelled and not by_description_first:
            yield _from_model(user, model, user.batch.source, cold.placement)
        if described:
            yield _described_like(model_set, cold, *_own_items(user, len(eligible)), eligible)
        if user.modelled and by_description_first:
            yield _from_model(user, model, user.batch.source, cold.placement)
        yield from _by_attributes(user, model, cold)
    yield popular(model_set, activity, len(eligible))


def _both_stages(
    ranker: Ranker, user: UserContext, eligible: Mask, cold: ColdStart, activity: ItemActivity
) -> Iterator[ScoreSource]:
    """A fan's items are raised twice: to make them the ranker's candidates, and to keep them ahead among those."""
    bonuses = fan_bonuses(user, cold.content)
    first = raised(first_stage(user, eligible, cold), bonuses)
    sources = reranked(ranker, user, first, eligible, activity, cold.content)
    if candidates := next(sources, None):
        yield raised(candidates, bonuses)
    yield from sources


def first_stage(user: UserContext, eligible: Mask, cold: ColdStart) -> ScoreSource:
    """Score the catalogue for the ranker. Where the models know little of the user's items, descriptions lead."""
    blend = _from_model(user, LIST_BLEND, user.batch.source if user.modelled else "popular", cold.placement)
    if not (cold.content.any_described and len(user.items) and cold.placement.barely_learnt(user.items)):
        return blend
    alike = _described_like(user.batch.model_set, cold, *_own_items(user, len(eligible)), eligible)
    if (likest := alike.scores.max()) <= 0:
        return blend
    scores = np.maximum(alike.scores, 0) * np.float32(_DESCRIPTION_WEIGHT / likest)
    known = blend.scores[: len(scores)]
    scores[: len(known)] += np.maximum(known - known.max() + _BLEND_RANGE, 0)
    return alike._replace(scores=scores)


def sources_for_item(
    model_set: ModelSet, item: int, model: str, eligible: Mask, cold: ColdStart, activity: ItemActivity
) -> Iterator[ScoreSource]:
    """Yield likeness by who chose the items and by description, then by description alone, then popularity."""
    scorer, placement = model_set.scorers[model], cold.placement
    if placement.has_learnt(item) and (scores := scorer.similar(item)) is not None:
        yield ScoreSource("model", placement.similar(scores, item, cold.content), None, placement)
    if cold.content.any_described:
        yield _described_like(model_set, cold, np.array([item], np.int32), np.ones(1, np.float32), eligible)
    yield popular(model_set, activity, len(eligible))


def alike_items(
    model_set: ModelSet, item: int, among: Mask, n: int, cold: ColdStart, activity: ItemActivity
) -> tuple[Numbers, Floats]:
    """Return up to `n` of the marked items that are like this one, with weights that are 1 for the likest."""
    for source in sources_for_item(model_set, item, model_set.for_similar(None), among, cold, activity):
        items = best(source.scores, among, n + 1)
        items = items[(items != item) & (source.scores.take(items) > 0)][:n]
        if len(items) and source.name != "popular":
            return items, np.square(source.scores.take(items) / source.scores[items[0]])
    return np.empty(0, np.int32), np.empty(0, np.float32)


def _from_model(user: UserContext, model: str, name: Source, placement: Placement) -> ScoreSource:
    scorer, data = user.batch.scorer(model), user.batch.data
    given = scorer.scores(data, user.row), user.items, user.values, scorer.knows_cold_items
    explain = partial(placement.explain, partial(scorer.explain, data, user.row), *given)
    return ScoreSource(name, placement.scores(*given), explain, placement)


def _by_attributes(user: UserContext, model: str, cold: ColdStart) -> Iterator[ScoreSource]:
    """Yield what a user's attributes suggest, if they have some and the models know nothing else of them."""
    model_set = user.batch.model_set
    if not user.modelled and len(features := user.batch.data.user_features.of(user.row)):
        scorer = model_set.scorers[model]
        if scorer.predicts and scorer.knows_cold_users and model != model_set.list_model:
            yield _from_model(user, model, "content", cold.placement)
        elif (likes := cold.peers.scores(features, cold.erased)) is not None:
            yield ScoreSource("content", cold.placement.scores(likes))


def popular(model_set: ModelSet, activity: ItemActivity, size: int) -> ScoreSource:
    """Score every item, which is why this source comes last."""
    return ScoreSource("popular", activity.with_new_votes(model_set.scorers[POPULAR].scores(model_set.data, 0), size))


def _described_like(model_set: ModelSet, cold: ColdStart, own: Numbers, weights: Floats, eligible: Mask) -> ScoreSource:
    """Score items by the weighted likeness of their descriptions to those of `own`. Ties go to the more popular."""
    scores = cold.content.likeness(own, weights, eligible)
    favour_popular(scores, model_set.scorers[POPULAR].scores(model_set.data, 0), _TIE_BREAK)
    return ScoreSource("content", scores, lambda items: (own, cold.content.cosines_between(items, own) * weights))


def _own_items(user: UserContext, size: int) -> tuple[Numbers, Floats]:
    """Return the user's items among the first `size`, and weights for them whose sizes add up to 1."""
    within = user.items < size
    weights = np.where(user.values[within] > 0, np.float32(1), np.float32(_NOT_LIKED))
    return user.items[within], (weights / max(np.abs(weights).sum(), 1)).astype(np.float32)
