from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from app.data.arrays import Floats, Numbers, Times
from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.kernels.factorization.factors import sparse_product
from app.kernels.support.simd import pad
from app.models.base import RatingModel, Scorer
from app.models.baselines.baseline import Baseline, BiasScorer
from app.models.confidence import Confidence, ConfidenceSource
from app.models.context import FitContext
from app.models.factorization.decomposition import truncated_svd
from app.models.factorization.factor_scorer import FactorScorer, FoldIn
from app.models.factorization.least_squares import RowProblem


@dataclass(frozen=True, eq=False)
class Projection(FoldIn, tag="Projection"):
    """p = Σ⁻¹ Qᵀ x for the user's row x of the decomposed matrix, which for a trained user is their row of U Σ^½.

    The row holds ratings less `centre` or, without one, less `origin`. A rating of confidence below 1 counts in part.
    """

    singular_values: Floats
    confidence: Confidence
    centre: BiasScorer | None
    origin: float = 0.0

    def cells(self, data: Dataset) -> Sparse:
        ratings = data.ratings
        values = self.centre.fold_in(data).residuals(data, 1).values if self.centre else ratings.values - self.origin
        return Sparse(ratings.indptr, ratings.columns, values * np.minimum(self.confidence.of(data), 1), data.n_items)

    def problem(self, data: Dataset, scorer: FactorScorer) -> RowProblem:
        indptr, columns, values = self.cells(data).arrays
        ridge = np.zeros(data.n_users, np.float32)
        return RowProblem(indptr, columns, np.zeros_like(values), values, pad(np.diag(self.singular_values)), ridge)


@dataclass(frozen=True, eq=False)
class SVDScorer(Scorer, tag="SVDScorer"):
    """Ratings come from the baseline and the decomposed residuals, and lists from the decomposed ratings."""

    centre: BiasScorer
    residuals: FactorScorer
    ranker: FactorScorer

    @property
    def predicts(self) -> bool:
        return True

    def fold_in(self, data: Dataset) -> Self:
        return type(self)(self.centre.fold_in(data), self.residuals.fold_in(data), self.ranker.fold_in(data))

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        return self.centre.predict(data, users, items, at) + self.residuals.predict(data, users, items, at)

    def scores(self, data: Dataset, user: int) -> Floats:
        return self.ranker.scores(data, user)

    def similar(self, item: int) -> Floats:
        return self.ranker.similar(item)

    def taste_vectors(self, items: Numbers) -> Floats | None:
        return self.ranker.taste_vectors(items)

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        return self.ranker.explain(data, user, items)

    def explain_rating(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        return self.residuals.explain(data, user, items)


class SVD(RatingModel):
    """The truncated SVD U Σ Vᵀ of the rating matrix, with P = U Σ^½ and Q = V Σ^½.

    For ratings, missing cells stand at the baseline (Sarwar et al. 2000); for lists, at zero (PureSVD, Cremonesi
    et al. 2010). The rank is at most about a sixth of the users or the items. An unknown user gets the baseline.
    """

    factors: int = Field(24, ge=1, le=512, description="Singular values kept for ratings.")
    list_factors: int = Field(32, ge=1, le=512, description="Singular values kept for lists.")
    confidence: ConfidenceSource = "weight"

    def fit(self, data: Dataset, context: FitContext) -> SVDScorer:
        centre = Baseline(confidence=self.confidence).fit(data, context)
        unknown = np.empty(0, np.float32)
        residuals = _decompose(data, Projection(unknown, centre.confidence, centre), self.factors)
        context.progress(0.5)
        # On a scale that goes below zero, an unrated item must still stand below every rated one.
        ranker = _decompose(
            data, Projection(unknown, centre.confidence, None, min(data.scale[0], 0)), self.list_factors
        )
        return SVDScorer(centre, residuals, replace(ranker, gives_ratings=False))


def _decompose(data: Dataset, projection: Projection, factors: int) -> FactorScorer:
    cells = projection.cells(data)
    smaller_side = min(np.count_nonzero(data.ratings.row_counts), np.count_nonzero(data.ratings.column_counts))
    # Near full rank the decomposition gives the missing cells back as they were, and predicts nothing.
    values, right = truncated_svd(cells, min(factors, 1 + int(smaller_side) // 6), 1e-5 * data.spread)
    items = right * np.sqrt(values)
    users = sparse_product(cells.arrays, pad(items / values))
    solver = replace(projection, singular_values=values.astype(np.float32))
    return FactorScorer(users, pad(items), np.zeros(data.n_items, np.float32), len(values), solver)
