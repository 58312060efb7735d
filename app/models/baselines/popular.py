from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.models.base import ModelConfig, Scorer
from app.models.context import FitContext

_LASTING = 0.05  # the share of a like that never fades, so that a quiet spell does not erase the past


@dataclass(frozen=True, eq=False)
class PriorScorer(Scorer, tag="PriorScorer"):
    """One score per item, the same for everyone."""

    item_scores: Floats

    def fold_in(self, data: Dataset) -> Self:
        return self

    def scores(self, data: Dataset, user: int) -> Floats:
        return self.item_scores


class Popular(ModelConfig):
    """How many users liked the item less how many disliked it, recent ones and strong types of event counting more.

    Age counts back from the newest interaction, and an undated like counts in full. Everyone gets the same list.
    """

    half_life_days: float = Field(90, gt=0, le=1e6, description="The age at which a like has half faded.")

    def fit(self, data: Dataset, context: FitContext) -> PriorScorer:
        likes, pairs, visitors = np.zeros(data.n_items), data.pairs, data.visitors
        for items, votes in (pairs.columns, pairs), (visitors.items, visitors):
            age = np.maximum((data.newest - votes.times) / 86_400, 0).astype(np.float32)
            fading = np.exp2(-np.nan_to_num(age, copy=False) / np.float32(max(self.half_life_days, 1e-6)))
            likes += np.bincount(items, votes.values * (_LASTING + (1 - _LASTING) * fading), data.n_items)
        return PriorScorer(likes.astype(np.float32))
