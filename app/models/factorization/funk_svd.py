from typing import ClassVar

import numpy as np

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset
from app.models.confidence import Confidence
from app.models.context import FitContext
from app.models.factorization.factor_scorer import FactorScorer
from app.models.factorization.sgd import SGDConfig, fold_in_precision
from app.models.factorization.unbiased import DEPTH, typical, unbiased_scorer


class FunkSVD(SGDConfig):
    """r̂ = origin + p_u·q_i, fitted by SGD with an L2 penalty and no biases (Funk 2006).

    An unknown user gets the baseline's μ + b_i.
    """

    biased: ClassVar[bool] = False

    def targets(self, data: Dataset) -> Floats:
        # The penalty holds every product λ short of its target, so the targets are raised by as much.
        return data.standardised() + np.float32(DEPTH + self.regularization)

    def starting_factors(self, counts: Array, random: np.random.Generator) -> Floats:
        factors = super().starting_factors(counts, random)
        factors += typical(self.factors)
        return factors

    def fit(self, data: Dataset, context: FitContext) -> FactorScorer:
        learnt, mean = self.train(data, context), typical(self.factors)
        precision = fold_in_precision(data, learnt.user_factors[:, : self.factors], mean[:, : self.factors])
        confidence = Confidence.learn(data, self.confidence)
        return unbiased_scorer(data, learnt.user_factors, learnt.item_factors, mean, precision, confidence)
