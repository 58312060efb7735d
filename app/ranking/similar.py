"""The items like one item: by who chose them, then by their descriptions, then popular ones."""

from collections.abc import Iterator

import numpy as np

from app.data.arrays import Mask
from app.data.dataset import UNKNOWN
from app.ranking.fallbacks import ColdStart, Tier, described_like, popular
from app.ranking.model_set import POPULAR, ModelSet


def likeness_models(model_set: ModelSet) -> list[str]:
    """The models that have a notion of likeness, the default first. With none, descriptions and popularity serve."""
    names = dict.fromkeys([model_set.list_model, *model_set.scorers])
    return [name for name in names if model_set.scorers[name].similar(UNKNOWN) is not None] or [POPULAR]


def tiers_like(model_set: ModelSet, model: str, item: int, eligible: Mask, cold: ColdStart) -> Iterator[Tier]:
    scorer, placement = model_set.scorers[model], cold.placement
    learnt = not placement.unlearnt([item])
    if learnt and (scores := scorer.similar(item)) is not None:
        if len(placement.items):  # an item that borrows from this very one must find a score to borrow
            scores = scores.copy()
            scores[item] = np.fmax.reduce(scores)
        yield Tier("model", placement.scores(scores), None, placement)
    if cold.content.terms.filled:
        yield described_like(model_set, cold.content, np.array([item], np.int32), np.ones(1, np.float32), eligible)
    yield popular(model_set, len(eligible))
