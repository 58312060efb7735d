"""A user's list: the model's best items, then those described like the user's own, then popular ones."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from app.data.arrays import Floats, Mask, Numbers
from app.data.dataset import Dataset
from app.ranking.fallbacks import ColdStart, Tier, described_like, fill, popular
from app.ranking.model_set import POPULAR, Source, UserBatch
from app.ranking.placement import Placement
from app.ranking.predictions import predict

_DISLIKED = -0.3  # what an item that was not liked counts against those described like it


class Ranked(NamedTuple):
    items: Numbers
    scores: Floats
    sources: list[Source]


class UserContext(NamedTuple):
    """Whom a list is for: a row of an audience."""

    audience: UserBatch
    row: int
    history: Dataset  # the audience's data, or the same with items that are newer than the models
    seen: Numbers  # every item in that history
    modelled: bool  # the models have learnt at least one of those

    @classmethod
    def of(cls, audience: UserBatch, row: int, history: Dataset | None = None) -> Self:
        trained, history = audience.model_set.data, history or audience.data
        seen = history.ratings.columns[history.ratings.span(row)]
        if len(history.events):
            seen = np.concatenate([seen, history.events.columns[history.events.span(row)]])
        known = seen if history.n_items == trained.n_items else seen[seen < trained.n_items]
        modelled = len(seen) > 0 if history is trained else bool(trained.active_items.take(known).any())
        return cls(audience, row, history, seen, modelled)


def rank(audience: UserBatch, model: str, user: int, eligible: Mask, n: int) -> Ranked:
    """The first `n` eligible items for that row of the audience, with no catalogue to describe them."""
    picks = fill(tiers_for(UserContext.of(audience, user), model, eligible), eligible, n)
    return Ranked(picks.items, picks.scores, picks.sources())


def tiers_for(subject: UserContext, model: str, eligible: Mask, cold: ColdStart | None = None) -> Iterator[Tier]:
    """`eligible` may reach past the trained items."""
    audience, row = subject.audience, subject.row
    data, model_set = audience.data, audience.model_set
    if model != POPULAR:
        placement = cold.placement if cold else Placement.of(model_set.data)
        if subject.modelled:
            yield _from_model(subject, model, audience.source, placement)
        if cold and cold.content.terms.filled and len(subject.seen):
            own, weights = _opinions(subject, len(eligible))
            yield described_like(model_set, cold.content, own, weights, eligible)
        if not subject.modelled and len(held := data.user_features.of(row)):
            scorer = model_set.scorers[model]
            if scorer.predicts and scorer.knows_cold_users and model != model_set.list_model:
                yield _from_model(subject, model, "content", placement)
            elif cold and (likes := cold.peers.scores(held, cold.erased)) is not None:
                yield Tier("content", placement.scores(likes))
    yield popular(model_set, len(eligible))


def ratings_for(subject: UserContext, model: str, items: Numbers) -> Floats:
    """The ratings that `predict` gives those items now, without the cost of its intervals where all are known."""
    audience, trained = subject.audience, subject.audience.model_set.data
    rows, at = np.empty(len(items), np.int32), np.empty(len(items))
    rows.fill(subject.row)
    at.fill(np.nan)
    span, numbers = audience.data.ratings.span(subject.row), items.tolist()
    raters = trained.ratings.column_counts.data
    if span.start == span.stop or max(numbers) >= trained.n_items or not all(map(raters.__getitem__, numbers)):
        return predict(audience, model, rows, items, at).ratings
    low, high = trained.scale
    return np.minimum(np.maximum(audience.scorer(model).predict(audience.data, rows, items, at), low), high)


def _from_model(subject: UserContext, model: str, source: Source, placement: Placement) -> Tier:
    scorer, data = subject.audience.scorer(model), subject.audience.data
    own_placing = scorer.knows_cold_items
    scores = placement.scores(scorer.scores(data, subject.row), own_placing)
    explain = partial(placement.explain, partial(scorer.explain, data, subject.row), own_placing)
    return Tier(source, scores, explain, placement)


def _opinions(subject: UserContext, size: int) -> tuple[Numbers, Floats]:
    """The user's items among the first `size`, and weights for them whose sizes add up to 1."""
    feedback = subject.history.only(subject.row).feedback
    within = feedback.columns < size
    weights = np.where(feedback.values[within] > 0, np.float32(1), np.float32(_DISLIKED))
    return feedback.columns[within], (weights / max(np.abs(weights).sum(), 1)).astype(np.float32)
