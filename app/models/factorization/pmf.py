import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.kernels.support.simd import pad
from app.models.base import RatingModel, Seed
from app.models.confidence import Confidence, ConfidenceSource
from app.models.context import FitContext
from app.models.factorization.alternating import RatingRows, random_factors
from app.models.factorization.factor_scorer import FactorScorer
from app.models.factorization.unbiased import DEPTH, typical, unbiased_scorer

ItemPrior = Callable[[int, Floats, Floats], Floats]
"""Given the epoch, the users' vectors and the items' less the typical one: what the latter are expected to be."""


class PMF(RatingModel):
    """r̂ = origin + p_u·q_i: the MAP estimate under Gaussian noise and priors (Salakhutdinov and Mnih 2008).

    λ_U = σ²/σ_U² and λ_V = σ²/σ_V² apply once for each vector. Variances are in units of the ratings' own.
    An unknown user gets the baseline's μ + b_i.
    """

    factors: int = Field(32, ge=1, le=512, description="Length of each taste vector.")
    epochs: int = Field(10, ge=1, le=1000, description="Sweeps over the users and the items.")
    noise_variance: float = Field(0.6, ge=0.01, le=100, description="σ²: of a rating around its prediction.")
    user_variance: float | None = Field(
        None, ge=1e-5, le=10, description="σ_U²: of a user's factors around their mean. Unset, it suits the data."
    )
    item_variance: float | None = Field(None, ge=1e-5, le=10, description="σ_V²: the same for an item.")
    confidence: ConfidenceSource = "weight"
    seed: Seed = 0

    def fit(self, data: Dataset, context: FitContext) -> FactorScorer:
        return self.alternate(data, context)

    def alternate(self, data: Dataset, context: FitContext, item_prior: ItemPrior | None = None) -> FactorScorer:
        confidence, mean, identity = (
            Confidence.learn(data, self.confidence),
            typical(self.factors),
            np.eye(self.factors),
        )
        by_user, by_item = RatingRows.both(data, data.standardised() + np.float32(DEPTH), confidence.of(data))
        user_penalty, item_penalty = (
            self.noise_variance / (variance or _suitable_variance(data))
            for variance in (self.user_variance, self.item_variance)
        )
        user_problem = by_user.problem(pad(user_penalty * identity), pull=user_penalty * mean)
        items = random_factors(data.ratings.column_counts, self.factors, 0.03, np.random.default_rng(self.seed))
        items += mean
        expected = mean

        for epoch in range(self.epochs):
            users = user_problem.solve(items, context)
            if item_prior:
                expected = mean + pad(item_prior(epoch, users[:, : self.factors], (items - mean)[:, : self.factors]))
            items = by_item.problem(pad(item_penalty * identity), pull=item_penalty * expected).solve(users, context)
            context.progress((epoch + 1) / self.epochs, data.spread * by_item.error(items, users))
        return unbiased_scorer(data, users, items, mean, user_penalty * identity, confidence)


def _suitable_variance(data: Dataset) -> float:
    """λ wipes out every pattern whose singular value is below it, so small data needs a wider prior.

    Noise reaches about √(a typical rating's user count) + √(its item count), and λ stays in proportion to that.
    Sparse data shows little but who rates high and what is rated high. A wide prior would fit its noise, and would
    leave `conv_mf`'s prior mean no say.
    """
    counts = data.ratings.row_counts, data.ratings.column_counts
    noise = sum(math.sqrt(np.square(each, dtype=np.float64).sum() / len(data.ratings)) for each in counts)
    density = len(data.ratings) / math.prod(int(np.count_nonzero(each)) for each in counts)
    return max(0.03, min(1.0 / noise, 0.055 + density))
