"""Training by stochastic gradient descent, on several threads and yet repeatable.

Users and items are each cut into as many blocks as there are threads. In one round each thread takes a user
block and an item block that no other thread has, so no parameter is shared (Gemulla et al. 2011).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar

import numpy as np
from pydantic import Field

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset
from app.data.sparse import Interactions, Sparse
from app.errors import TrainingError
from app.kernels.factorization.sgd import sgd_pass, stratify
from app.kernels.support.simd import pad, padded
from app.models.base import RatingModel, Seed
from app.models.confidence import Confidence, ConfidenceSource
from app.models.context import FitContext, equal_ranges
from app.models.factorization.alternating import random_factors
from app.models.factorization.factor_scorer import FactorScorer, RatingFoldIn, UserPrior, with_column

Fitted = TypeVar("Fitted")

_RATINGS_PER_THREAD = 20_000  # with fewer, handing out the work costs more than it saves
_MAX_THREADS = 8
_ITEMS_TOGETHER = 32  # neighbouring biases share cache lines, so they go to one thread
_LARGEST_STEP = 0.25  # of rate × confidence: one very heavy rating must not throw its vectors away
_CELLS_AT_A_TIME = 4_000_000
_NOISE = 0.5  # the share of the ratings' variance that fold-in takes to be unexplainable


class Diverged(Exception):
    pass


def retrying(train: Callable[[float], Fitted], learning_rate: float) -> Fitted:
    """Train, and start again at a lower rate whenever that diverges."""
    for attempt in range(6):
        try:
            return train(learning_rate / 4**attempt)
        except Diverged:
            continue
    raise TrainingError("training diverged at every rate tried: lower learning_rate")


class Strata:
    """The ratings laid out for threads. Block b of user u is order[offsets[b, u] : offsets[b, u + 1]]."""

    def __init__(self, ratings: Interactions, threads: int, random: np.random.Generator) -> None:
        self.blocks = max(1, min(threads, _MAX_THREADS, len(ratings) // _RATINGS_PER_THREAD))
        loads = np.add.reduceat(ratings.column_counts, np.arange(0, ratings.n_columns, _ITEMS_TOGETHER))
        block_of = np.zeros(len(loads), np.int8)
        for block, members in enumerate(self._deal(loads, random)):
            block_of[members] = block
        block_of = block_of.repeat(_ITEMS_TOGETHER)
        seed = int(random.integers(2**62))
        self.offsets, self.order = stratify(ratings.indptr, ratings.columns, block_of, self.blocks, seed)
        self._counts, self._random = ratings.row_counts, random

    def _deal(self, loads: Array, random: np.random.Generator) -> list[Array]:
        shuffled = random.permutation(len(loads))
        return [shuffled[start:stop] for start, stop in equal_ranges(loads[shuffled], self.blocks)]

    def rounds(self) -> list[list[tuple[int, Array, Array]]]:
        """One epoch: for each round and thread, the thread's number, its users and its block's offsets."""
        users = self._deal(self._counts, self._random)
        return [
            [(thread, users[thread], self.offsets[(thread + shift) % self.blocks]) for thread in range(self.blocks)]
            for shift in range(self.blocks)
        ]


@dataclass(frozen=True, eq=False)
class Implicit:
    """The users' features, and the penalty on their y vectors."""

    features: Sparse
    penalty: float


@dataclass(frozen=True, eq=False)
class Timeline:
    """For each rating, dev_u(t) and the places of its two period biases: its user's day and its item's bin."""

    dev: Floats
    days: Array  # −1 where the rating is undated
    bins: Array
    periods: int
    rates: tuple[float, float, float]  # of the drifts, the days and the bins, as shares of the learning rate
    penalties: tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Parameters:
    """What SGD learns, in standardised units."""

    user_factors: Floats
    item_factors: Floats
    user_bias: Floats
    item_bias: Floats
    feature_factors: Floats
    bias_drift: Floats
    factor_drift: Floats
    period_bias: Floats


class SGDConfig(RatingModel):
    """The settings and the training loop that the SGD models share."""

    biased: ClassVar[bool] = True

    factors: int = Field(95, ge=1, le=1024, description="Length of each taste vector.")
    epochs: int = Field(40, ge=1, le=1000, description="Passes over the ratings.")
    learning_rate: float = Field(0.02, ge=1e-6, le=1, description="Step size in the first epoch.")
    decay: float = Field(0.95, gt=0, le=1, description="Each epoch's step size, as a share of the one before.")
    regularization: float = Field(0.05, ge=0, le=10, description="L2 penalty, applied at each rating.")
    initial_spread: float = Field(0.02, gt=0, le=0.3, description="Standard deviation of the starting factors.")
    confidence: ConfidenceSource = "weight"
    seed: Seed = 0

    def for_refit(self, data: Dataset) -> Self:
        """Go as far in half the epochs, with steps twice as long, unless any of that was set."""
        faster = {"epochs": self.epochs // 2, "learning_rate": 2 * self.learning_rate, "decay": self.decay**2}
        return self if self.model_fields_set & faster.keys() else self.model_copy(update=faster)

    def targets(self, data: Dataset) -> Floats:
        return data.standardised()

    def starting_factors(self, counts: Array, random: np.random.Generator) -> Floats:
        return random_factors(counts, self.factors, self.initial_spread, random)

    def train(
        self, data: Dataset, context: FitContext, implicit: Implicit | None = None, timeline: Timeline | None = None
    ) -> Parameters:
        return retrying(lambda rate: self._descend(data, context, implicit, timeline, rate), self.learning_rate)

    def _descend(
        self, data: Dataset, context: FitContext, implicit: Implicit | None, timeline: Timeline | None, rate: float
    ) -> Parameters:
        random = np.random.default_rng(self.seed)
        strata = Strata(data.ratings, context.threads, random)
        order = strata.order
        weights = Confidence.learn(data, self.confidence).of(data)[order]
        np.minimum(weights, max(1, _LARGEST_STEP / rate), out=weights)
        ratings = data.ratings.columns[order].view(np.uint32), self.targets(data)[order], weights
        drifting = data.n_users if timeline else 0
        learnt = Parameters(
            self.starting_factors(data.ratings.row_counts, random),
            self.starting_factors(data.ratings.column_counts, random),
            np.zeros(data.n_users, np.float32),
            np.zeros(data.n_items, np.float32),
            padded(implicit.features.n_columns if implicit else 0, self.factors),
            np.zeros(drifting, np.float32),
            padded(drifting, self.factors),
            np.zeros(timeline.periods if timeline else 0, np.float32),
        )
        parameters = learnt.user_factors, learnt.item_factors, learnt.user_bias, learnt.item_bias
        # Every user touches feature vectors of all blocks, so each thread moves a copy, and the copies are averaged.
        copies = [learnt.feature_factors, *(pad(learnt.feature_factors) for _ in range(1, strata.blocks))]
        rates = rate * np.array([1, self.biased, strata.blocks, 0, 0, 0], np.float32)
        penalties = np.array([self.regularization] * 2 + [implicit.penalty if implicit else 0, 0, 0, 0], np.float32)
        times = None
        if timeline:
            rates[3:], penalties[3:] = np.multiply(rate, timeline.rates), timeline.penalties
            when = timeline.dev[order], timeline.days[order], timeline.bins[order]
            times = *when, learnt.bias_drift, learnt.factor_drift, learnt.period_bias

        def visit(task: tuple[int, Array, Array]) -> float:
            thread, users, offsets = task
            features = (*implicit.features.arrays, copies[thread]) if implicit else None
            return sgd_pass(users, offsets, ratings, parameters, features, times, rates, 1 - rates * penalties)

        bearable = 100 * (len(order) + float(np.einsum("n,n,n->", weights, ratings[1], ratings[1])))
        for epoch in range(self.epochs):
            loss = 0.0
            for tasks in strata.rounds():
                loss += sum(context.map(visit, tasks))
                if not loss < bearable:
                    raise Diverged
                _average(copies)
            rates *= self.decay
            context.progress((epoch + 1) / self.epochs, data.spread * math.sqrt(loss / len(order)))
        if not all(-1e3 < each.min(initial=0) <= each.max(initial=0) < 1e3 for each in vars(learnt).values()):
            raise Diverged
        return learnt

    def scorer(self, data: Dataset, learnt: Parameters, prior: UserPrior | None = None) -> FactorScorer:
        """The fitted model in rating units, made out of `learnt`'s own arrays, which it changes.

        `prior` gives the part of each user's vector that features imply.
        """
        own = self.joined(learnt.user_factors, learnt.user_bias)
        items = self.joined(learnt.item_factors, 1.0)
        items *= np.float32(data.spread)
        precision = pad(data.spread**2 * fold_in_precision(data, own[:, : self.factors + 1]))
        if prior:
            own += prior.means(data)
        solver = RatingFoldIn(precision, Confidence.learn(data, self.confidence), prior)
        item_bias = np.float32(data.mean) + np.float32(data.spread) * learnt.item_bias
        return FactorScorer(own, items, item_bias, self.factors, solver, cold_users=prior is not None)

    def joined(self, factors: Floats, bias: Floats | float) -> Floats:
        """Return the factors with the bias as a further column: in the padding if there is room, to spare a copy."""
        if factors.shape[1] == self.factors:
            return with_column(factors, self.factors, bias)
        factors[:, self.factors] = bias
        return factors


def fold_in_precision(data: Dataset, users: Floats, mean: Floats | float = 0.0) -> Array:
    """Return fold-in's prior precision, from the trained vectors' scatter. Those with more ratings count more."""
    size, scatter = users.shape[1], 1e-3 * np.eye(users.shape[1])
    shares = (data.ratings.row_counts / len(data.ratings)).astype(np.float32)
    for start in range(0, len(users), _CELLS_AT_A_TIME // size):
        rows = slice(start, start + _CELLS_AT_A_TIME // size)
        scatter += ((users[rows] - mean).T * shares[rows]) @ (users[rows] - mean)
    return _NOISE * np.linalg.inv(scatter)


def _average(copies: list[Floats]) -> None:
    if len(copies) > 1 and len(copies[0]):
        for copy in copies[1:]:
            copies[0] += copy
        copies[0] /= len(copies)
        for copy in copies[1:]:
            copy[:] = copies[0]
