from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from app.data.arrays import Floats, Numbers, Times
from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.models.base import RatingModel, Scorer
from app.models.confidence import Confidence, ConfidenceSource
from app.models.context import FitContext

_NO_BIAS = 1e20  # a shrinkage that leaves nothing; snapshots cannot hold infinity


@dataclass(frozen=True, eq=False)
class BiasScorer(Scorer, tag="BiasScorer"):
    """r̂ = item_bias + user_bias; the item's part includes the mean."""

    item_bias: Floats
    user_bias: Floats
    user_shrinkage: float
    confidence: Confidence

    @property
    def predicts(self) -> bool:
        return True

    def fold_in(self, data: Dataset) -> Self:
        ratings, weights = data.ratings, self.confidence.of(data)
        residuals = ratings.row_sums(weights * (ratings.values - self.item_bias[ratings.columns]))
        bias = residuals / np.maximum(self.user_shrinkage + ratings.row_sums(weights), 1e-20)
        return replace(self, user_bias=bias.astype(np.float32))

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        return self.item_bias[items] + self.user_bias[users]

    def residuals(self, data: Dataset, unit: float) -> Sparse:
        """(r − r̂) / unit for each rating."""
        ratings = data.ratings
        values = ratings.values - self.item_bias.take(ratings.columns)
        values -= self.user_bias.repeat(ratings.row_counts)
        values /= np.float32(unit)
        return Sparse(ratings.indptr, ratings.columns, values, ratings.n_columns)


class Baseline(RatingModel):
    """r̂ = μ + b_i + b_u, with b_i = Σ(r − μ)/(λ₁ + n_i), then b_u = Σ(r − μ − b_i)/(λ₂ + n_u) (Koren 2009).

    An unknown user gets μ + b_i, and an unknown item μ + b_u.
    """

    item_shrinkage: float = Field(4, ge=0, le=1e6, description="λ₁: pulls an item with few ratings to the mean.")
    user_shrinkage: float = Field(4, ge=0, le=1e6, description="λ₂: the same for a user.")
    confidence: ConfidenceSource = "weight"

    def fit(self, data: Dataset, context: FitContext) -> BiasScorer:
        return _biases(data, self.item_shrinkage, self.user_shrinkage, self.confidence)


def user_means(data: Dataset) -> BiasScorer:
    return _biases(data, _NO_BIAS, 0, "weight")


def item_means(data: Dataset) -> BiasScorer:
    return _biases(data, 0, _NO_BIAS, "weight")


def _biases(data: Dataset, item_shrinkage: float, user_shrinkage: float, source: str) -> BiasScorer:
    confidence = Confidence.learn(data, source)
    ratings, weights = data.ratings, confidence.of(data)
    residuals = ratings.column_sums(weights * (ratings.values - np.float32(data.mean)))
    bias = data.mean + residuals / np.maximum(item_shrinkage + ratings.column_sums(weights), 1e-20)
    return BiasScorer(bias.astype(np.float32), np.empty(0, np.float32), user_shrinkage, confidence).fold_in(data)
