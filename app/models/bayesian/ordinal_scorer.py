"""The scorer of `bayes_mf`: a latent score from factors and drifting biases, turned into an expected rating."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers, Times
from app.data.dataset import Dataset
from app.kernels.bayesian.drift import Paths, drifts_at, next_drifts, smooth_paths
from app.kernels.bayesian.ordinal import (
    NOISE,
    UNCERTAINTY,
    linearise,
    pair_ratings,
    row_noises,
    row_stats,
    user_ratings,
)
from app.kernels.factorization.factors import pair_scores
from app.kernels.linear.timeline import time_order
from app.models.base import Scorer
from app.models.bayesian.chain import USERS
from app.models.bayesian.levels import SPREAD, Levels
from app.models.confidence import Confidence
from app.models.factorization.factor_scorer import FactorScorer, FoldIn, UserPrior
from app.models.factorization.least_squares import RowProblem


@dataclass(frozen=True, eq=False)
class OrdinalFoldIn(FoldIn, tag="OrdinalFoldIn"):
    """Places users by two least-squares steps, with their noise and drift estimated in between."""

    stored_as: ClassVar = {"prior_variances": "doubts", "item_stats": "item_traits"}

    levels: Levels
    precision: Floats
    prior: UserPrior
    confidence: Confidence
    noise: float  # a typical user's
    prior_variances: Array  # of a new user's latent scores, along each independent direction
    grids: Array  # the width and the variance of each of a user's paths
    item_stats: Floats
    item_paths: Paths

    def problem(self, data: Dataset, scorer: FactorScorer) -> RowProblem:
        return self._first_step(data, scorer)[0]

    def _first_step(self, data: Dataset, scorer: FactorScorer) -> tuple[RowProblem, Array, Floats, Floats]:
        """Return the problem that takes each rating as its level's mean score; and levels, confidences, variances."""
        ratings, items, confidence = data.ratings, data.ratings.columns, self.confidence.of(data)
        levels, typical = self.levels.of(ratings.values), self._variances(np.float32(self.noise), items)
        weights = confidence / typical * self.levels.curvatures.take(levels)
        targets = weights * (self.levels.latent_scores.take(levels) - scorer.item_bias.take(items))
        pull = self.prior.means(data)[:, : len(self.precision)] @ self.precision
        ridge = np.zeros(data.n_users, np.float32)
        problem = RowProblem(ratings.indptr, items, weights, targets, self.precision, ridge, pull)
        return problem, levels, confidence, typical

    def _variances(self, noise: Floats | np.float32, items: Numbers) -> Floats:
        variances: Floats = noise * self.item_stats[NOISE].take(items) + self.item_stats[UNCERTAINTY].take(items)
        return variances

    def place(self, data: Dataset, scorer: FactorScorer) -> tuple[Floats, Floats, Paths]:
        """Return the users' factors, statistics and paths."""
        ratings, (first, levels, confidence, typical) = data.ratings, self._first_step(data, scorer)
        users, items, times = ratings.rows(), ratings.columns, ratings.times
        lasting = pair_scores(first.solve(scorer.item_factors), scorer.item_factors, scorer.item_bias, users, items)
        fitted = lasting + drifts_at(self.item_paths, items, times)
        precisions, errors = linearise(self.levels.cuts, levels, fitted, typical)
        weights = precisions * confidence
        paths = smooth_paths(time_order(ratings.indptr, times), users, times, self.grids, weights, errors, data.n_users)
        noise, information = row_noises(ratings.indptr, weights, errors, typical, self.noise, USERS.noise_shape)
        weights *= typical / self._variances(noise.take(users), items)
        targets = weights * (errors + lasting - scorer.item_bias.take(items))
        second = RowProblem(ratings.indptr, items, weights, targets, self.precision, first.ridge, first.pull)
        own = self.grids[0], *paths
        stats = row_stats(noise, information, self.prior_variances, next_drifts(own, ratings.indptr, times))
        return second.solve(scorer.item_factors), stats, own


@dataclass(frozen=True, eq=False)
class OrdinalScorer(Scorer, tag="OrdinalScorer"):
    stored_as: ClassVar = {"latent_scores": "opinions", "user_stats": "user_traits"}

    latent_scores: FactorScorer
    solver: OrdinalFoldIn
    user_stats: Floats
    user_paths: Paths

    @property
    def predicts(self) -> bool:
        return True

    @property
    def knows_cold_users(self) -> bool:
        return True

    @property
    def knows_cold_items(self) -> bool:
        return True

    def places_items(self, data: Dataset, items: Numbers) -> Mask:
        return data.item_features.rows.row_counts[items] + data.events.column_counts[items] > 0

    def fold_in(self, data: Dataset) -> Self:
        factors, stats, paths = self.solver.place(data, self.latent_scores)
        return type(self)(replace(self.latent_scores, user_factors=factors), self.solver, stats, paths)

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        latent_scores, solver = self.latent_scores, self.solver
        user_side = latent_scores.user_factors, self.user_stats, self.user_paths
        item_side = latent_scores.item_factors, solver.item_stats, solver.item_paths
        return pair_ratings(solver.levels.link, latent_scores.item_bias, user_side, item_side, users, items, at)

    def scores(self, data: Dataset, user: int) -> Floats:
        solver, latent_scores = self.solver, self.latent_scores.scores(data, user)
        return user_ratings(solver.levels.link, latent_scores, self.user_stats, solver.item_stats, user)

    def similar(self, item: int) -> Floats:
        return self.latent_scores.similar(item)

    def taste_vectors(self, items: Numbers) -> Floats:
        return self.latent_scores.taste_vectors(items)

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        """What each rating adds to the latent score, in rating units at the scale's average slope."""
        own, shares = self.latent_scores.explain(data, user, items)
        return own, shares * np.float32(data.spread / SPREAD)
