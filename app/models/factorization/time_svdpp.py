from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from app.data.arrays import Array, Floats, Numbers, Stored, Times
from app.data.dataset import Dataset
from app.kernels.factorization.factors import pair_scores, user_scores
from app.kernels.support.simd import padded
from app.models.base import Scorer
from app.models.context import FitContext
from app.models.factorization.factor_scorer import FactorScorer
from app.models.factorization.sgd import Timeline
from app.models.factorization.svdpp import SVDpp

_DAY = 86_400
_DAYS_PER_USER = 2**24  # more than any timestamp has, so that a user and a day make one key
_BETA = 0.4
_DAY_SHRINKAGE, _DRIFT_SHRINKAGE = 10, 50  # in fold-in, in ratings


def day_keys(users: Array, at: Times) -> Array:
    """One number for each user and UTC day."""
    return np.asarray(users.astype(np.int64) * _DAYS_PER_USER + np.floor(at / _DAY).astype(np.int64))


def mean_times(data: Dataset) -> Times:
    """t_u, or NaN for a user with no dated rating."""
    ratings, dated = data.ratings, ~np.isnan(data.ratings.times)
    counts = ratings.row_sums(dated.astype(np.float32))
    return ratings.row_sums(np.where(dated, ratings.times, 0)) / np.where(counts > 0, counts, np.nan)


@dataclass(frozen=True)
class Calendar(Stored, tag="Calendar"):
    """The range of the training dates, cut into bins of equal length."""

    first: float
    last: float
    bins: int
    bin_seconds: float
    dev_unit: float = 1.0  # keeps dev near 1 whatever the range, so that one learning rate suits all data

    def bin_of(self, at: Times) -> Array:
        place = (at - self.first) / self.bin_seconds
        return np.minimum(np.fmax(place, 0), self.bins - 1).astype(np.int64)

    def dev(self, at: Times, mean_time: Times, latest: Times) -> Floats:
        """sign(t − t_u) |t − t_u|^0.4 in `dev_unit`; 0 where either is undated.

        t is held inside the range, which the user's `latest` rating may extend.
        """
        days = (np.minimum(np.maximum(at, self.first), np.fmax(latest, self.last)) - mean_time) / _DAY
        return np.asarray(np.copysign(np.fmax(np.abs(days), 0) ** _BETA, days) / self.dev_unit, np.float32)


@dataclass(frozen=True, eq=False)
class TimeScorer(Scorer, tag="TimeScorer"):
    """r̂ = static + b_{i,bin(t)} + b_{u,day(t)} + dev_u(t) · drift[u]·item_factors[i]; α_u is in the bias column."""

    static: FactorScorer
    calendar: Calendar
    bin_bias: Floats  # bins by items
    drift: Floats
    mean_times: Times
    days: Array  # ascending keys, ending with one above all others
    day_bias: Floats

    @property
    def predicts(self) -> bool:
        return True

    @property
    def knows_cold_users(self) -> bool:
        return True

    def fold_in(self, data: Dataset) -> Self:
        """Fit α_u and the day biases as shrunk averages, then the static vector to what they leave. α'_u stays 0."""
        ratings, users, means = data.ratings, data.ratings.rows(), mean_times(data)
        calendar = self.calendar
        dated, dev = ~np.isnan(ratings.times), calendar.dev(ratings.times, means[users], ratings.times)
        timeless: Array = ratings.values - dated * self.bin_bias[calendar.bin_of(ratings.times), ratings.columns]
        errors = timeless - self.static.item_bias[ratings.columns]
        errors -= _average(errors, users, ratings.row_counts)[users]

        alpha = ratings.row_sums(dev * errors) / (ratings.row_sums(dev * dev) + _DRIFT_SHRINKAGE)
        drifted = dev * alpha[users]
        days, _, day_of, counts = np.unique_all(day_keys(users[dated], ratings.times[dated]))
        day_bias = np.bincount(day_of, (errors - drifted)[dated], len(days)) / (counts + _DAY_SHRINKAGE)
        timeless -= drifted
        timeless[dated] -= day_bias[day_of]

        static = self.static.fold_in(replace(data, ratings=replace(ratings, values=timeless)))
        drift = padded(data.n_users, self.drift.shape[1])
        drift[:, static.tastes] = alpha / static.item_factors[0, static.tastes]
        return type(self)(static, calendar, self.bin_bias, drift, means, *_day_table(days, day_bias))

    def _user_terms(self, data: Dataset, users: Numbers, at: Times) -> tuple[Array, Floats, Floats]:
        """Each pair's bin, dev and day bias."""
        at = np.where(np.isnan(at), np.fmax(data.presents[users], self.calendar.last), at)
        keys = day_keys(users, at)
        places = self.days.searchsorted(keys)
        day_bias = self.day_bias[places] * (self.days[places] == keys)
        dev = self.calendar.dev(at, self.mean_times[users], data.ratings.latest[users])
        return self.calendar.bin_of(at), dev, day_bias

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        bins, dev, day_bias = self._user_terms(data, users, at)
        static = self.static
        drift = pair_scores(self.drift, static.item_factors, static.item_bias, users, items) - static.item_bias[items]
        moved: Floats = self.bin_bias[bins, items] + day_bias + dev * drift
        return static.predict(data, users, items, at) + moved

    def scores(self, data: Dataset, user: int) -> Floats:
        bins, dev, day_bias = self._user_terms(data, np.array([user], np.int32), np.full(1, np.nan))
        static, row = self.static, slice(user, user + 1)
        item_bias = static.item_bias + self.bin_bias[bins[0]] + day_bias
        return user_scores(static.user_factors[row] + dev * self.drift[row], static.item_factors, item_bias, 0)

    def similar(self, item: int) -> Floats:
        return self.static.similar(item)

    def taste_vectors(self, items: Numbers) -> Floats | None:
        return self.static.taste_vectors(items)

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        return self.static.explain(data, user, items)


def _day_table(days: Array, day_bias: Array) -> tuple[Array, Floats]:
    return np.append(days, np.iinfo(np.int64).max), np.append(day_bias, 0).astype(np.float32)


class TimeSVDpp(SVDpp):
    """`svdpp` whose biases and tastes change with time (Koren 2009):

        b_i(t) = b_i + b_{i,bin(t)},  b_u(t) = b_u + α_u dev_u(t) + b_{u,day(t)},  p_u(t) = p_u + α'_u dev_u(t).

    A day on which the user rated nothing adds nothing. An undated rating trains only the static terms.
    """

    bins: int = Field(20, ge=1, le=200, description="Periods of equal length, in which each item has its own bias.")
    drift_rate: float = Field(0.03, ge=0, le=1, description="Step size for α and α', as a share of `learning_rate`.")
    drift_regularization: float = Field(0.1, ge=0, le=50, description="L2 penalty on α and α'.")
    day_rate: float = Field(0.1, ge=0, le=1, description="The same share for the users' day biases.")
    bin_rate: float = Field(0.005, ge=0, le=1, description="The same share for the items' bin biases.")
    period_regularization: float = Field(0.05, ge=0, le=10, description="L2 penalty on the day and bin biases.")

    def fit(self, data: Dataset, context: FitContext) -> TimeScorer:
        ratings, users, means = data.ratings, data.ratings.rows(), mean_times(data)
        dated = ~np.isnan(ratings.times)
        times, items = ratings.times[dated], ratings.columns[dated]
        first, last = (float(times.min()), min(float(times.max()), data.newest)) if len(times) else (0.0, 0.0)
        calendar = Calendar(first, last, self.bins, max(last - first, 1) / self.bins)
        dev = calendar.dev(ratings.times, means[users], ratings.times)
        calendar = replace(calendar, dev_unit=max(float(dev.std()), 1))
        dev /= calendar.dev_unit

        days, day_of = np.unique(day_keys(users[dated], times), return_inverse=True)
        bin_of = len(days) + items.astype(np.int64) * calendar.bins + calendar.bin_of(times)
        places = np.full((2, len(ratings)), -1, np.int32)
        places[0, dated], places[1, dated] = day_of, bin_of
        periods = len(days) + data.n_items * calendar.bins
        rates = self.drift_rate, self.day_rate, self.bin_rate
        penalties = self.drift_regularization, self.period_regularization, self.period_regularization
        timeline = Timeline(dev, places[0], places[1], periods, rates, penalties)
        learnt = self.train(data, context, self.implicit(data), timeline)

        # What all of a user's days, or all of an item's bins, have in common belongs to the lasting bias.
        day_bias, bin_bias = np.split(learnt.period_bias, [len(days)])
        usual = _average(learnt.period_bias[day_of], users[dated], ratings.row_counts)
        learnt.user_bias[:] += usual
        day_bias = day_bias - usual[(days + _DAYS_PER_USER // 2) // _DAYS_PER_USER]
        usual = _average(learnt.period_bias[bin_of], items, ratings.column_counts)
        learnt.item_bias[:] += usual
        bin_bias = bin_bias.reshape(-1, calendar.bins).T
        bin_bias = (bin_bias - usual) * (bin_bias != 0)  # a bin without ratings adds nothing

        drift, spread = self.joined(learnt.factor_drift, learnt.bias_drift), np.float32(data.spread)
        bin_bias = np.ascontiguousarray(spread * bin_bias, np.float32)
        static = self.static_scorer(data, learnt)
        return TimeScorer(static, calendar, bin_bias, drift, means, *_day_table(days, spread * day_bias))


def _average(values: Array, owners: Numbers, counts: Array) -> Floats:
    return (np.bincount(owners, values, len(counts)) / np.maximum(counts, 1)).astype(np.float32)
