"""The items like one item: by who chose them, then by their descriptions, then popular ones."""

from collections.abc import Iterator

import numpy as np

from app.data.arrays import Mask
from app.data.dataset import UNKNOWN
from app.ranking.ensemble import POPULAR, Ensemble
from app.ranking.tiers import ColdStart, Tier, described_like, popular


def likeness_models(ensemble: Ensemble) -> list[str]:
    """The models that have a notion of likeness, the default first. With none, descriptions and popularity serve."""
    names = dict.fromkeys([ensemble.list_model, *ensemble.scorers])
    return [name for name in names if ensemble.scorers[name].similar(UNKNOWN) is not None] or [POPULAR]


def tiers_like(ensemble: Ensemble, model: str, item: int, eligible: Mask, cold: ColdStart) -> Iterator[Tier]:
    scorer, placement = ensemble.scorers[model], cold.placement
    learnt = not placement.unlearnt([item])
    if learnt and (scores := scorer.similar(item)) is not None:
        if len(placement.items):  # an item that borrows from this very one must find a score to borrow
            scores = scores.copy()
            scores[item] = np.fmax.reduce(scores)
        yield Tier("model", placement.scores(scores), None, placement)
    if cold.content.terms.filled:
        yield described_like(ensemble, cold.content, np.array([item], np.int32), np.ones(1, np.float32), eligible)
    yield popular(ensemble, len(eligible))
