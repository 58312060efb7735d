from dataclasses import dataclass

import numpy as np
from pydantic import Field

from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.kernels.support.simd import padded
from app.models.base import ModelConfig, Seed
from app.models.context import FitContext
from app.models.factorization.alternating import random_factors
from app.models.factorization.factor_scorer import FactorScorer, FoldIn
from app.models.factorization.least_squares import RowProblem
from app.models.linear.item_regression import FLOPS, Cost
from app.models.strength import Strength


@dataclass(frozen=True, eq=False)
class ImplicitFoldIn(FoldIn, tag="ImplicitFoldIn"):
    """Minimises Σ_i c_i (liked_i − p·q_i)² + λ‖p‖² over every item; `precision` is QᵀQ + λI."""

    precision: Floats
    alpha: float
    strength: Strength

    def problem(self, data: Dataset, scorer: FactorScorer) -> RowProblem:
        return _problem(self.strength.of_likes(data.feedback, self.alpha), self.precision)


@dataclass(frozen=True, eq=False)
class ImplicitScorer(FactorScorer, tag="ImplicitScorer"):
    """Ranks by p_u·q_i, and gives no scores to a user who likes nothing that it knows."""

    def scores(self, data: Dataset, user: int) -> Floats:
        if not np.count_nonzero(self.user_factors[user]):
            return np.full_like(self.item_bias, -np.inf)
        return super().scores(data, user)


class IALS(ModelConfig):
    """Minimises Σ c_ui (liked_ui − p_u·q_i)² + λ(‖P‖² + ‖Q‖²) over all pairs (Hu, Koren and Volinsky 2008).

    c_ui is 1 + α · strength for a liked item, and 1 for any other. An unknown user gets the popular list.
    """

    factors: int = Field(64, ge=1, le=1024, description="Length of each taste vector.")
    epochs: int = Field(15, ge=1, le=1000, description="Sweeps over the users and the items.")
    alpha: float = Field(3, ge=0, le=1e4, description="α: the confidence that a like of typical strength adds.")
    regularization: float = Field(
        0.55, ge=1e-3, le=1e3, description="λ, in units of the strongest pattern that random likes would show."
    )
    seed: Seed = 0

    def fit(self, data: Dataset, context: FitContext) -> ImplicitScorer:
        strength = Strength.learn(data.feedback)
        by_user = strength.of_likes(data.feedback, self.alpha)
        by_item, _ = by_user.transpose()
        ridge = self.regularization * _noise_level(by_user, by_item)
        random = np.random.default_rng(self.seed)
        item_factors = random_factors(by_item.row_counts, self.factors, 0.1 / np.sqrt(self.factors), random)
        user_factors = padded(data.n_users, self.factors)
        for epoch in range(self.epochs):
            problem = _problem(by_user, self._precision(item_factors, ridge))
            user_factors = problem.refine(item_factors, context, user_factors)
            problem = _problem(by_item, self._precision(user_factors, ridge))
            item_factors = problem.refine(user_factors, context, item_factors)
            context.progress((epoch + 1) / self.epochs)
        solver = ImplicitFoldIn(self._precision(item_factors, ridge), self.alpha, strength)
        user_factors = _problem(by_user, solver.precision).solve(item_factors, context)
        no_bias = np.zeros(data.n_items, np.float32)
        return ImplicitScorer(user_factors, item_factors, no_bias, self.factors, solver, gives_ratings=False)

    def cost(self, data: Dataset) -> Cost:
        likes, rows, width = len(data.feedback), data.n_users + data.n_items, padded(1, self.factors).shape[1]
        sweep = (2 * likes * width**2 + rows * width**3) / FLOPS
        return Cost((self.epochs + 0.5) * sweep + 1e-7 * likes, 8 * rows * width + 50 * likes)

    def _precision(self, factors: Floats, ridge: float) -> Floats:
        precision = padded(self.factors, self.factors)
        precision[:] = (factors.T @ factors)[: self.factors]
        precision[np.diag_indices(self.factors)] += ridge
        return precision


def _problem(likes: Sparse, precision: Floats) -> RowProblem:
    """Build the least-squares problem for one side's rows. `likes` holds c − 1."""
    no_ridge = np.zeros(likes.n_rows, np.float32)
    return RowProblem(likes.indptr, likes.columns, likes.values, 1 + likes.values, precision, no_ridge)


def _noise_level(by_user: Sparse, by_item: Sparse) -> float:
    """The largest singular value that as many likes would have if scattered at random. λ wipes out any below it."""
    if not len(by_user):
        return 1.0
    sides = sum(np.sqrt(len(side) / np.count_nonzero(side.row_counts)) for side in (by_user, by_item))
    return float((1 + by_user.values.mean(dtype=np.float64)) * sides)
