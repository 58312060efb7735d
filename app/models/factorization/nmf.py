import math
from functools import partial

import numpy as np
from pydantic import Field

from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.kernels.factorization.nmf import multiply_rows
from app.kernels.support.simd import pad
from app.models.base import RatingModel, Seed
from app.models.confidence import Confidence, ConfidenceSource
from app.models.context import FitContext
from app.models.factorization.alternating import RatingRows
from app.models.factorization.factor_scorer import FactorScorer
from app.models.factorization.unbiased import unbiased_scorer


class NMF(RatingModel):
    """r̂ = lowest + p_u·q_i with P, Q ≥ 0, by multiplicative updates over the observed cells (Lee and Seung 1999).

    Ratings are counted from the lowest, so any scale will do. An unknown user gets the baseline's μ + b_i.
    """

    factors: int = Field(16, ge=1, le=512, description="Length of each taste vector.")
    epochs: int = Field(150, ge=1, le=5000, description="Updates of the users and the items.")
    regularization: float = Field(
        10, ge=0.01, le=1e6, description="λ: draws each vector to the one that predicts the mean rating."
    )
    confidence: ConfidenceSource = "weight"
    seed: Seed = 0

    def fit(self, data: Dataset, context: FitContext) -> FactorScorer:
        confidence, random = Confidence.learn(data, self.confidence), np.random.default_rng(self.seed)
        lowest = data.ratings.values.min()
        sides = RatingRows.both(data, (data.ratings.values - lowest) / np.float32(data.spread), confidence.of(data))
        mean = math.sqrt(max(data.mean - float(lowest), 0) / data.spread / self.factors)
        rows = [self._start(side, mean, random) for side in sides]

        for epoch in range(self.epochs):
            for own, side in enumerate(sides):
                indptr, columns, targets = side.targets.arrays
                update = partial(
                    multiply_rows,
                    observations=(indptr, columns, side.weights, targets),
                    factors=rows[1 - own],
                    size=self.factors,
                    penalty=float(self.regularization),
                    mean=mean,
                    rows=rows[own],
                )
                context.map_rows(update, side.targets.row_counts + self.factors)
            context.progress((epoch + 1) / self.epochs, data.spread * sides[0].error(*rows))

        typical, precision = pad(np.full((1, self.factors), mean)), self.regularization * np.eye(self.factors)
        return unbiased_scorer(data, rows[0], rows[1], typical, precision, confidence)

    def _start(self, side: RatingRows, mean: float, random: np.random.Generator) -> Floats:
        scatter = random.uniform(-0.9, 0.9, (side.targets.n_rows, self.factors))
        return pad(mean * (1 + scatter * (side.targets.row_counts > 0)[:, None]))
