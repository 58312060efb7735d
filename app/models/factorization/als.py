import numpy as np
from pydantic import Field

from app.data.dataset import Dataset
from app.kernels.support.simd import pad, padded
from app.models.base import RatingModel, Seed
from app.models.confidence import Confidence, ConfidenceSource
from app.models.context import FitContext
from app.models.factorization.alternating import RatingRows, random_factors
from app.models.factorization.factor_scorer import FactorScorer, RatingFoldIn, with_column


class ALS(RatingModel):
    """r̂ = μ + b_u + b_i + p_u·q_i by alternating least squares, with λ scaled by each row's count (Zhou et al. 2008).

    An unknown user gets the baseline's μ + b_i.
    """

    factors: int = Field(47, ge=1, le=512, description="Length of each taste vector.")
    epochs: int = Field(10, ge=1, le=1000, description="Sweeps over the users and the items.")
    regularization: float = Field(0.035, ge=0, le=100, description="λ: the L2 penalty for each of a row's ratings.")
    shrinkage: float = Field(
        6, ge=0.01, le=1e6, description="A further penalty for each row, which steadies those with few ratings."
    )
    confidence: ConfidenceSource = "weight"
    seed: Seed = 0

    def fit(self, data: Dataset, context: FitContext) -> FactorScorer:
        bias, confidence = self.factors, Confidence.learn(data, self.confidence)
        sides = RatingRows.both(data, data.standardised(), confidence.of(data))
        ridges = [self.regularization * np.maximum(each.targets.row_sums(each.weights), 1) for each in sides]
        precision = self.shrinkage * np.diag([1.0] * self.factors + [0.5])
        start = random_factors(data.ratings.column_counts, self.factors, 0.03, np.random.default_rng(self.seed))
        # Users, then items; the last column is the bias.
        rows = [padded(data.n_users, self.factors + 1), with_column(start, self.factors, 0)]

        for epoch in range(self.epochs):
            for own, side in enumerate(sides):
                other = with_column(rows[1 - own], self.factors, 1)
                remainder = side.less(rows[1 - own][:, bias].copy())
                problem = remainder.problem(pad(precision), ridges[own].astype(np.float32))
                last = epoch == self.epochs - 1
                rows[own] = problem.solve(other, context) if last else problem.refine(other, context, rows[own])
            context.progress((epoch + 1) / self.epochs, data.spread * remainder.error(rows[1], other))

        users, items = rows
        items *= np.float32(data.spread)
        item_bias = np.float32(data.mean) + items[:, bias]
        items[:, bias] = data.spread
        variance = data.spread**2
        solver = RatingFoldIn(pad(variance * precision), confidence, ridge_per_rating=variance * self.regularization)
        return FactorScorer(users, items, item_bias, self.factors, solver)
