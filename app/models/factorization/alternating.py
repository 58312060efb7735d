"""The ratings seen from the users' side and from the items', for models that fit one side at a time."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from app.data.arrays import Array, Floats, Numbers
from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.kernels.factorization.factors import pair_scores
from app.kernels.support.simd import padded
from app.models.factorization.least_squares import RowProblem

_CURVE_SAMPLE = 10_000


@dataclass(frozen=True, eq=False)
class RatingRows:
    """Each row's targets, and their confidences."""

    targets: Sparse
    weights: Floats

    @classmethod
    def both(cls, data: Dataset, targets: Floats, weights: Floats) -> tuple[Self, Self]:
        """Return the ratings with a row for each user, and with a row for each item."""
        by_user = Sparse(data.ratings.indptr, data.ratings.columns, targets, data.n_items)
        by_item, order = by_user.transpose()
        return cls(by_user, weights), cls(by_item, weights[order])

    def less(self, biases: Floats) -> Self:
        """Return the rows with the other side's biases taken off the targets."""
        targets = self.targets
        return replace(self, targets=replace(targets, values=targets.values - biases.take(targets.columns)))

    def problem(self, precision: Floats, ridge: Floats | None = None, pull: Floats | None = None) -> RowProblem:
        indptr, columns, values = self.targets.arrays
        ridge = np.zeros(self.targets.n_rows, np.float32) if ridge is None else ridge
        return RowProblem(indptr, columns, self.weights, self.weights * values, precision, ridge, pull)

    def error(self, own: Floats, other: Floats) -> float:
        """The RMSE of own·other on an even sample of the targets: enough for a learning curve."""
        rows, columns, values = self._sample
        fitted = pair_scores(own, other, np.zeros(len(other), np.float32), rows, columns)
        return math.sqrt(np.square(values - fitted).mean())

    @cached_property
    def _sample(self) -> tuple[Numbers, Numbers, Floats]:
        indptr, columns, values = self.targets.arrays
        chosen = np.arange(0, len(values), 1 + len(values) // _CURVE_SAMPLE)
        return (indptr.searchsorted(chosen, side="right") - 1).astype(np.int32), columns[chosen], values[chosen]


def random_factors(counts: Array, factors: int, spread: float, random: np.random.Generator) -> Floats:
    """Padded rows: random where there are ratings to learn from, and zero elsewhere."""
    rows = padded(len(counts), factors)
    spreads = (spread * (counts > 0)).astype(np.float32)[:, None]
    random.standard_normal(dtype=np.float32, out=rows)
    rows[:, factors:] = 0
    rows *= spreads
    return rows
