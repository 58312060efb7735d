"""The scorer of every factor model, and how it places a user whom it was not trained on."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.data.arrays import Floats, Numbers, Stored, Times
from app.data.dataset import Dataset
from app.kernels.factorization.factors import pair_scores, row_cosines, user_scores
from app.kernels.support.simd import pad
from app.models.base import Scorer
from app.models.confidence import Confidence
from app.models.factorization.least_squares import RowProblem


class UserPrior(Stored, ABC):
    """What is expected of a user's vector before their ratings are looked at."""

    @abstractmethod
    def means(self, data: Dataset) -> Floats:
        """Return the prior means: one padded row per user, or a single row for all."""


class FoldIn(Stored, ABC):
    @abstractmethod
    def problem(self, data: Dataset, scorer: "FactorScorer") -> RowProblem:
        """The least-squares problem whose solutions are the vectors of the users in `data`."""


@dataclass(frozen=True, eq=False)
class RatingFoldIn(FoldIn, tag="RatingFoldIn"):
    """Minimises Σ c (r − b_i − p·q_i)² + (p − m)ᵀ precision (p − m) + ridge_per_rating · Σ c · ‖p‖²."""

    precision: Floats
    confidence: Confidence
    prior: UserPrior | None = None
    ridge_per_rating: float = 0.0

    def problem(self, data: Dataset, scorer: "FactorScorer") -> RowProblem:
        ratings, weights = data.ratings, self.confidence.of(data)
        targets = weights * (ratings.values - scorer.item_bias[ratings.columns])
        ridge = np.zeros(data.n_users, np.float32)
        if self.ridge_per_rating:
            ridge += self.ridge_per_rating * np.maximum(ratings.row_sums(weights), 1)
        pull = self.prior.means(data)[:, : len(self.precision)] @ self.precision if self.prior else None
        return RowProblem(ratings.indptr, ratings.columns, weights, targets, self.precision, ridge, pull)


@dataclass(frozen=True, eq=False)
class FactorScorer(Scorer, tag="FactorScorer"):
    """score = item_bias[i] + user_factors[u]·item_factors[i], with padded matrices.

    The first `tastes` columns are latent factors. A user's bias is a further column, constant on the item side.
    """

    user_factors: Floats
    item_factors: Floats
    item_bias: Floats
    tastes: int
    solver: FoldIn
    gives_ratings: bool = True
    cold_users: bool = False
    cold_items: bool = False

    @property
    def predicts(self) -> bool:
        return self.gives_ratings

    @property
    def knows_cold_users(self) -> bool:
        return self.cold_users

    @property
    def knows_cold_items(self) -> bool:
        return self.cold_items

    def fold_in(self, data: Dataset) -> Self:
        return replace(self, user_factors=self.solver.problem(data, self).solve(self.item_factors))

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        return pair_scores(self.user_factors, self.item_factors, self.item_bias, users, items)

    def scores(self, data: Dataset, user: int) -> Floats:
        return user_scores(self.user_factors, self.item_factors, self.item_bias, user)

    def similar(self, item: int) -> Floats:
        return self.cosines(item, np.arange(len(self.item_factors), dtype=np.int32))

    def cosines(self, item: int, others: Numbers) -> Floats:
        """Return the cosines between taste vectors."""
        return row_cosines(self.item_factors, self.tastes, item, others)

    def taste_vectors(self, items: Numbers) -> Floats:
        return self.item_factors[items, : self.tastes]

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        return self.solver.problem(data.only(user), self).contributions(self.item_factors, 0, items)


def with_column(factors: Floats, size: int, column: Floats | float) -> Floats:
    """The first `size` columns and one more, padded: how a bias joins a factor matrix."""
    joined = np.empty((len(factors), size + 1), np.float32)
    joined[:, :size], joined[:, size] = factors[:, :size], column
    return pad(joined)
