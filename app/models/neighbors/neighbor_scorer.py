"""The scorers of the models that are a sparse table from items to items."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.data.arrays import Floats, Numbers, Times
from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.kernels.neighbors.scoring import neighbor_predictions, neighbor_shares, table_cells, weighted_rows
from app.models.base import Scorer
from app.models.baselines.baseline import BiasScorer

_NOT_LIKED = 0.3  # choosing an item says something of a user's taste even when it leaves them cold
_LASTING = 0.05


def table_row(table: Sparse, row: int) -> Floats:
    """One row as a dense vector, −∞ where it has no entry."""
    return weighted_rows(table.arrays, np.array([row], np.int32), np.ones(1, np.float32), table.n_columns)


@dataclass(frozen=True, eq=False)
class SimilarityScorer(Scorer, tag="SimilarityScorer"):
    """score_i = Σ_{j∈N(u)} w_j table[j, i], where liked and recent items weigh most."""

    table: Sparse
    memory: float

    @property
    def neighbor_table(self) -> Sparse:
        return self.table

    def fold_in(self, data: Dataset) -> Self:
        return self

    def _inputs(self, data: Dataset, user: int) -> tuple[Numbers, Floats]:
        history = (data.only(user) if data.n_users > 1 else data).feedback
        times = np.fmax(history.times, -np.inf)
        later = len(times) - np.sort(times).searchsorted(times, side="right")
        recency = _LASTING + np.exp(-later / self.memory)
        return history.columns, (recency * np.maximum(history.values, _NOT_LIKED)).astype(np.float32)

    def scores(self, data: Dataset, user: int) -> Floats:
        return weighted_rows(self.table.arrays, *self._inputs(data, user), data.n_items)

    def similar(self, item: int) -> Floats:
        return table_row(self.table, item)

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        own, weights = self._inputs(data, user)
        return own, table_cells(self.table.arrays, own, items, data.n_items).T * weights


@dataclass(frozen=True, eq=False)
class ItemNeighborScorer(Scorer, tag="ItemNeighborScorer"):
    """r̂ = b_ui + Σ ρ_ij (r_uj − b_uj) / (damping + Σ|ρ_ij|), over the nearest items j that the user rated."""

    table: Sparse
    centre: BiasScorer
    neighbors: int
    damping: float
    ranker: SimilarityScorer | None  # without one, lists go by predicted rating

    @property
    def predicts(self) -> bool:
        return True

    @property
    def neighbor_table(self) -> Sparse | None:
        return self.ranker.table if self.ranker else None

    def fold_in(self, data: Dataset) -> Self:
        return replace(self, centre=self.centre.fold_in(data))

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        biases = self.centre.user_bias, self.centre.item_bias
        return neighbor_predictions(
            self.table.arrays, data.ratings.arrays, biases, self.neighbors, self.damping, users, items
        )

    def scores(self, data: Dataset, user: int) -> Floats:
        return self.ranker.scores(data, user) if self.ranker else super().scores(data, user)

    def similar(self, item: int) -> Floats:
        return table_row(self.ranker.table if self.ranker else self.table, item)

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        return self.ranker.explain(data, user, items) if self.ranker else self.explain_rating(data, user, items)

    def explain_rating(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        own = data.ratings.only(user)
        residuals = own.values - self.centre.item_bias[own.columns] - self.centre.user_bias[user]
        return own.columns, neighbor_shares(
            self.table.arrays, own.arrays, residuals, self.neighbors, self.damping, items
        )
