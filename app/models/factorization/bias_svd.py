from app.data.dataset import Dataset
from app.models.context import FitContext
from app.models.factorization.factor_scorer import FactorScorer
from app.models.factorization.sgd import SGDConfig


class BiasSVD(SGDConfig):
    """r̂ = μ + b_u + b_i + p_u·q_i, fitted by SGD (Koren, Bell and Volinsky 2009).

    An unknown user gets the baseline's μ + b_i.
    """

    def fit(self, data: Dataset, context: FitContext) -> FactorScorer:
        return self.scorer(data, self.train(data, context))
