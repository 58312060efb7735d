from dataclasses import dataclass

import numpy as np
from pydantic import Field

from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.kernels.factorization.factors import sparse_product
from app.models.base import Scorer
from app.models.context import FitContext
from app.models.factorization.factor_scorer import FactorScorer, UserPrior
from app.models.factorization.sgd import Implicit, Parameters, SGDConfig


def implicit_inputs(data: Dataset) -> Sparse:
    """Each user's items N(u), weighted |N(u)|^−½, followed by their attributes A(u), weighted 1."""
    seen, attributes = data.pairs if len(data.events) else data.ratings, data.user_features.rows
    columns = seen.columns
    values = (np.maximum(seen.row_counts, 1) ** -0.5).astype(np.float32).repeat(seen.row_counts)
    if len(attributes):
        ends = seen.indptr[1:].repeat(attributes.row_counts)
        columns = np.insert(columns, ends, attributes.columns + data.n_items)
        values = np.insert(values, ends, attributes.values)
    return Sparse(seen.indptr + attributes.indptr, columns, values, data.n_items + attributes.n_columns)


@dataclass(frozen=True, eq=False)
class ImplicitPrior(UserPrior, tag="ImplicitPrior"):
    """|N(u)|^−½ Σ y_j + Σ y_a"""

    feature_factors: Floats

    def means(self, data: Dataset) -> Floats:
        return sparse_product(implicit_inputs(data).arrays, self.feature_factors)


class SVDpp(SGDConfig):
    """r̂ = μ + b_u + b_i + q_i·(p_u + |N(u)|^−½ Σ_{j∈N(u)} y_j + Σ_{a∈A(u)} y_a), fitted by SGD (Koren 2008).

    N(u) holds the items that u rated or has events on, and A(u) their attributes. A user with no ratings
    keeps those two terms.
    """

    factors: int = Field(63, ge=1, le=1024, description="Length of each taste vector.")
    implicit_regularization: float = Field(0.01, ge=0, le=0.1, description="L2 penalty on the y vectors.")

    def fit(self, data: Dataset, context: FitContext) -> Scorer:
        return self.static_scorer(data, self.train(data, context, self.implicit(data)))

    def implicit(self, data: Dataset) -> Implicit:
        return Implicit(implicit_inputs(data), self.implicit_regularization)

    def static_scorer(self, data: Dataset, learnt: Parameters) -> FactorScorer:
        return self.scorer(data, learnt, ImplicitPrior(self.joined(learnt.feature_factors, 0)))
