from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from app.data.arrays import Array, Floats, Numbers, Times
from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.kernels.neighbors.scoring import slope_pairs, slope_row, table_cells
from app.kernels.neighbors.similarity import OVERLAP
from app.models.base import RatingModel, Scorer
from app.models.baselines.baseline import Baseline, BiasScorer
from app.models.context import FitContext
from app.models.neighbors.similarity import co_rated_table


@dataclass(frozen=True, eq=False)
class SlopeScorer(Scorer, tag="SlopeScorer"):
    """Row j of the table holds c_ij for the items i that share raters with j, and `gaps` their dev_ij."""

    table: Sparse
    gaps: Floats
    centre: BiasScorer
    shrinkage: float

    @property
    def predicts(self) -> bool:
        return True

    def fold_in(self, data: Dataset) -> Self:
        return replace(self, centre=self.centre.fold_in(data))

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        sums = slope_pairs(self.table.arrays, self.gaps, data.ratings.arrays, users, items)
        return self._shrunk(sums, self.centre.predict(data, users, items, at))

    def scores(self, data: Dataset, user: int) -> Floats:
        own = data.ratings.only(user)
        sums = slope_row(self.table.arrays, self.gaps, own.columns, own.values, data.n_items)
        return self._shrunk(sums, self.centre.item_bias + self.centre.user_bias[user])

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        """How far each rating moves the prediction from the baseline."""
        own, (indptr, columns, _) = data.ratings.only(user), self.table.arrays
        counts = table_cells(self.table.arrays, own.columns, items, data.n_items).T
        gaps = table_cells((indptr, columns, self.gaps), own.columns, items, data.n_items).T
        baseline = self.centre.item_bias[items] + self.centre.user_bias[user]
        scale = self._scale(counts.sum(axis=1), np.count_nonzero(counts, axis=1))
        return own.columns, (counts * (own.values + gaps - baseline[:, None]) * scale[:, None]).astype(np.float32)

    def _scale(self, weight: Array, voters: Array) -> Array:
        return np.asarray(voters / np.maximum(weight * (voters + self.shrinkage), 1))

    def _shrunk(self, sums: Array, baseline: Floats) -> Floats:
        votes, weight, voters = sums
        return np.asarray(baseline + (votes - weight * baseline) * self._scale(weight, voters), np.float32)


class SlopeOne(RatingModel):
    """r̂ = Σ_j (dev_ij + r_uj) c_ij / Σ_j c_ij, c_ij counting the co-raters (Lemire and Maclachlan 2005).

    Where few pairs of items have co-raters, a prediction from few ratings is shrunk towards the baseline.
    An unknown user gets the baseline.
    """

    top_k: int = Field(5000, ge=1, le=100_000, description="Pairs kept for each item: those with the most co-raters.")
    shrinkage: float = Field(
        20,
        ge=0,
        le=1e6,
        description="λ in n/(n + λs), for a prediction from n ratings; s is the share of item pairs with no co-rater.",
    )

    def fit(self, data: Dataset, context: FitContext) -> SlopeScorer:
        centred = replace(data.ratings, values=data.ratings.values - np.float32(data.mean))
        table, gaps = co_rated_table(centred, OVERLAP, 0, self.top_k, context)
        rated = int(np.count_nonzero(data.ratings.column_counts))
        missing = 1 - len(table) / max(rated * (rated - 1), 1)
        return SlopeScorer(table, gaps, Baseline().fit(data, context), self.shrinkage * missing)
