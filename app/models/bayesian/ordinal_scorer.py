"""The scorer of `bayes_mf`: a hidden opinion from factors and drifting biases, turned into an expected rating."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.data.arrays import Array, Floats, Numbers, Times
from app.data.dataset import Dataset
from app.kernels.bayesian.drift import Paths, drifts_at, smooth_paths
from app.kernels.bayesian.ordinal import DOUBT, NOISE, linearise, pair_ratings, row_noises, row_traits, user_ratings
from app.kernels.factorization.factors import pair_scores
from app.kernels.linear.timeline import time_order
from app.models.base import Scorer
from app.models.bayesian.chain import DAY, USERS
from app.models.bayesian.levels import SPREAD, Levels
from app.models.confidence import Confidence
from app.models.factorization.factor_scorer import FactorScorer, FoldIn, UserPrior
from app.models.factorization.least_squares import RowProblem


def traits_of(noise: Floats, information: Array, doubts: Array, paths: Paths, newest: Times) -> Floats:
    """The present is a day after the newest rating: by then the mood of a sitting has passed."""
    return row_traits(noise, information, doubts, paths, newest + DAY)


@dataclass(frozen=True, eq=False)
class OrdinalFoldIn(FoldIn, tag="OrdinalFoldIn"):
    """Places users by two least-squares steps, with their noise and drift estimated in between."""

    levels: Levels
    precision: Floats
    prior: UserPrior
    confidence: Confidence
    noise: float  # a typical user's
    doubts: Array  # what is unknown of a new user's opinions: a variance for each direction
    grids: Array  # the width and the variance of each of a user's paths
    item_traits: Floats
    item_paths: Paths

    def problem(self, data: Dataset, scorer: FactorScorer) -> RowProblem:
        return self._first_step(data, scorer)[0]

    def _first_step(self, data: Dataset, scorer: FactorScorer) -> tuple[RowProblem, Array, Floats, Floats]:
        """It takes each rating for the mean opinion of its level. Also returns levels, confidences and variances."""
        ratings, items, confidence = data.ratings, data.ratings.columns, self.confidence.of(data)
        levels, typical = self.levels.of(ratings.values), self._variances(np.float32(self.noise), items)
        weights = confidence / typical * self.levels.curvatures.take(levels)
        targets = weights * (self.levels.opinions.take(levels) - scorer.item_bias.take(items))
        pull = self.prior.means(data)[:, : len(self.precision)] @ self.precision
        ridge = np.zeros(data.n_users, np.float32)
        problem = RowProblem(ratings.indptr, items, weights, targets, self.precision, ridge, pull)
        return problem, levels, confidence, typical

    def _variances(self, noise: Floats | np.float32, items: Numbers) -> Floats:
        variances: Floats = noise * self.item_traits[NOISE].take(items) + self.item_traits[DOUBT].take(items)
        return variances

    def place(self, data: Dataset, scorer: FactorScorer) -> tuple[Floats, Floats, Paths]:
        """The users' factors, traits and paths."""
        ratings, (first, levels, confidence, typical) = data.ratings, self._first_step(data, scorer)
        users, items, times = ratings.rows(), ratings.columns, ratings.times
        lasting = pair_scores(first.solve(scorer.item_factors), scorer.item_factors, scorer.item_bias, users, items)
        fitted = lasting + drifts_at(self.item_paths, items, times)
        precisions, errors = linearise(self.levels.cuts, levels, fitted, typical)
        weights = precisions * confidence
        paths = smooth_paths(time_order(ratings.indptr, times), users, times, self.grids, weights, errors, data.n_users)
        noise, information = row_noises(ratings.indptr, weights, errors, typical, self.noise, USERS.evenness)
        weights *= typical / self._variances(noise.take(users), items)
        targets = weights * (errors + lasting - scorer.item_bias.take(items))
        second = RowProblem(ratings.indptr, items, weights, targets, self.precision, first.ridge, first.pull)
        own = self.grids[0], *paths
        return second.solve(scorer.item_factors), traits_of(noise, information, self.doubts, own, data.presents), own


@dataclass(frozen=True, eq=False)
class OrdinalScorer(Scorer, tag="OrdinalScorer"):
    opinions: FactorScorer
    solver: OrdinalFoldIn
    user_traits: Floats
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

    def fold_in(self, data: Dataset) -> Self:
        factors, traits, paths = self.solver.place(data, self.opinions)
        return type(self)(replace(self.opinions, user_factors=factors), self.solver, traits, paths)

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        opinions, solver = self.opinions, self.solver
        user_side = opinions.user_factors, self.user_traits, self.user_paths
        item_side = opinions.item_factors, solver.item_traits, solver.item_paths
        return pair_ratings(solver.levels.link, opinions.item_bias, user_side, item_side, users, items, at)

    def scores(self, data: Dataset, user: int) -> Floats:
        solver, opinions = self.solver, self.opinions.scores(data, user)
        return user_ratings(solver.levels.link, opinions, self.user_traits, solver.item_traits, user)

    def similar(self, item: int) -> Floats:
        return self.opinions.similar(item)

    def taste_vectors(self, items: Numbers) -> Floats:
        return self.opinions.taste_vectors(items)

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        """What each rating adds to the opinion, in rating units at the scale's average slope."""
        own, shares = self.opinions.explain(data, user, items)
        return own, shares * np.float32(data.spread / SPREAD)
