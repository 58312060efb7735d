"""The 80% interval: wider for users and items with few ratings, or with ratings that scatter."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from app.data.arrays import Array, Floats, Stored
from app.data.dataset import Dataset
from app.kernels.ranking.intervals import row_scatter
from app.models.baselines.baseline import BiasScorer

COVERAGE = 0.8
_PRIOR_RATINGS = 5  # a scatter is shrunk as if by this many ratings of typical scatter


class Shape(NamedTuple):
    """What each feature adds to the logarithm of the width. The defaults serve until there is data to fit them."""

    user_scatter: float = 0.35
    user_sparsity: float = 0.3
    item_scatter: float = 0.3
    item_sparsity: float = 0.2
    level: float = 0.0  # per standard deviation that the prediction lies above the mean


class WidthFeatures(NamedTuple):
    """What the width depends on, for each user or each item."""

    scatter: Array  # the logarithm of its variance, relative to the typical one
    sparsity: Array  # 1/√(1 + ratings)

    @classmethod
    def of(cls, squares: Array, counts: Array, typical: float) -> Self:
        variance = (squares / typical + _PRIOR_RATINGS) / (np.maximum(counts - 1, 0) + _PRIOR_RATINGS)
        return cls(np.log(variance), (counts + 1) ** -0.5)

    def widths(self, scatter: float, sparsity: float) -> Floats:
        return np.exp(scatter * self.scatter + sparsity * self.sparsity, dtype=np.float32)


def width_features(data: Dataset, baseline: BiasScorer) -> tuple[WidthFeatures, WidthFeatures, float]:
    """Return the users' features, the items', and the typical variance around the baseline."""
    ratings = data.ratings
    residuals = ratings.values - baseline.item_bias[ratings.columns] - baseline.user_bias.repeat(ratings.row_counts)
    squares = ratings.column_sums(residuals**2)
    typical = max(float(squares.sum()) / len(ratings), 0.01 * data.spread**2)
    return (
        _of_users(data, baseline.item_bias, typical),
        WidthFeatures.of(squares, ratings.column_counts, typical),
        typical,
    )


def _of_users(data: Dataset, item_bias: Floats, typical: float) -> WidthFeatures:
    return WidthFeatures.of(row_scatter(data.ratings.arrays, item_bias), data.ratings.row_counts, typical)


@dataclass(frozen=True, eq=False)
class Intervals(Stored, tag="Intervals"):
    """A prediction's half-width is its model's factor times its user's and its item's entry in `*_widths`."""

    user_widths: Floats
    item_widths: Floats
    terms: dict[str, tuple[float, ...]]  # for each model that has an interval, what the `bounds` kernel takes
    item_bias: Floats
    typical: float
    user_exponents: tuple[float, float]

    @classmethod
    def of(cls, data: Dataset, baseline: BiasScorer, shape: Shape, factors: dict[str, float]) -> Self:
        users, items, typical = width_features(data, baseline)
        shared = shape.level / data.spread, data.mean, *map(float, data.scale)
        return cls(
            users.widths(shape.user_scatter, shape.user_sparsity),
            items.widths(shape.item_scatter, shape.item_sparsity),
            {name: (float(factor), *shared) for name, factor in factors.items()},
            baseline.item_bias,
            typical,
            (shape.user_scatter, shape.user_sparsity),
        )

    def fold_in(self, data: Dataset) -> Self:
        return replace(self, user_widths=_of_users(data, self.item_bias, self.typical).widths(*self.user_exponents))
