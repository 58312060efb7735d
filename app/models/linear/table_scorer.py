"""The scorer of the models that are a table of weights from a user's items to the items to show."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.data.arrays import Floats, Numbers, Stored
from app.data.dataset import Dataset
from app.data.sparse import Interactions, Sparse
from app.kernels.neighbors.scoring import table_cells, weighted_rows
from app.models.base import Scorer

_ONE = np.ones(1, np.float32)


class Profile(Stored, ABC):
    """How much each item of a history counts."""

    @abstractmethod
    def weights(self, feedback: Interactions) -> Floats:
        """Return a weight for each entry of the histories."""

    def inputs(self, data: Dataset) -> Sparse:
        feedback = data.feedback
        return Sparse(feedback.indptr, feedback.columns, self.weights(feedback), feedback.n_columns)


@dataclass(frozen=True, eq=False)
class TableScorer(Scorer, tag="TableScorer"):
    """score_i = Σ_j inputs[u, j] · table[j, i]"""

    table: Sparse
    profile: Profile
    inputs: Sparse

    @property
    def neighbor_table(self) -> Sparse:
        return self.table

    def fold_in(self, data: Dataset) -> Self:
        return replace(self, inputs=self.profile.inputs(data))

    def scores(self, data: Dataset, user: int) -> Floats:
        span = self.inputs.span(user)
        return weighted_rows(self.table.arrays, self.inputs.columns[span], self.inputs.values[span], data.n_items)

    def similar(self, item: int) -> Floats:
        """The positive weights from that item."""
        weights = weighted_rows(self.table.arrays, np.array([item], np.int32), _ONE, self.table.n_columns)
        weights[weights < 0] = -np.inf
        return weights

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        span = self.inputs.span(user)
        own = self.inputs.columns[span]
        return own, table_cells(self.table.arrays, own, items, data.n_items).T * self.inputs.values[span]
