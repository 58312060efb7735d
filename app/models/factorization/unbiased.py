"""What the factor models without biases share: r̂ = origin + p_u·q_i.

Counted from an origin below their mean, all ratings have a common part. Vectors start at, or are drawn to, the
`typical` one that explains it, so that a user or item with few ratings is predicted near the mean.
"""

from dataclasses import dataclass

import numpy as np

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset
from app.kernels.support.simd import pad, padded
from app.models.confidence import Confidence
from app.models.factorization.factor_scorer import FactorScorer, RatingFoldIn, UserPrior

DEPTH = 3.0
"""How many standard deviations the origin lies below the mean: about where zero lies on a five-star scale."""


def typical(factors: int) -> Floats:
    """The padded row whose product with itself is the mean rating. Only its last factor is not zero."""
    row = padded(1, factors)
    row[0, factors - 1] = np.sqrt(DEPTH)
    return row


@dataclass(frozen=True, eq=False)
class CommonPrior(UserPrior, tag="CommonPrior"):
    mean: Floats

    def means(self, data: Dataset) -> Floats:
        return self.mean


def unbiased_scorer(
    data: Dataset, users: Floats, items: Floats, mean: Floats, precision: Array, confidence: Confidence
) -> FactorScorer:
    """Build a scorer from standardised vectors and their prior. The square of its mean gives the origin."""
    size, spread = len(precision), np.float32(data.spread)
    origin = np.full(data.n_items, data.mean - data.spread * float(np.square(mean).sum()), np.float32)
    items *= spread
    solver = RatingFoldIn(pad(precision * data.spread**2), confidence, CommonPrior(mean))
    tastes = size - 1 if np.count_nonzero(mean) == 1 else size  # a factor that all items share is no likeness
    return FactorScorer(users, items, origin, tastes, solver)
