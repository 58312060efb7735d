"""What rating and list metrics share: a mean with its standard error, and comparisons that allow for chance."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array

Metrics = dict[str, float]


class Estimate(NamedTuple):
    mean: float
    error: float  # the standard error

    def exceeds(self, other: "Estimate", ratio: float = 1, errors: float = 2) -> bool:
        """Whether this is above `ratio` times the other by more than chance would explain."""
        return self.mean - ratio * other.mean > errors * math.hypot(self.error, ratio * other.error)


NOTHING = Estimate(0, 0)


def estimate(values: Array, users: Array | None = None) -> Estimate:
    """The mean. Values of one user are alike, so where `users` is given its error counts users, not values."""
    mean = float(values.mean(dtype=np.float64))
    sums = values - mean if users is None else np.bincount(np.unique(users, return_inverse=True)[1], values - mean)
    if len(sums) < 2:
        return Estimate(mean, abs(mean))
    return Estimate(mean, math.sqrt(float(sums @ sums) * len(sums) / (len(sums) - 1)) / len(values))


def lift_over(values: Array, reference: Array, users: Array) -> tuple[float | None, float, float]:
    """Return by what share the values' mean exceeds the reference's, and the ends of that share's 95% interval.

    The interval is the delta method's for the log of the ratio, counting users. It first gives each side half a point
    from a further user, which keeps it finite and pulls it towards no lift. The lift is None if the reference is 0.
    """
    from scipy.special import stdtrit

    ours, theirs = np.append(values, [0.5, 0]), np.append(reference, [0, 0.5])
    error = estimate(ours / ours.mean() - theirs / theirs.mean(), np.append(users, [-1, -2])).error
    ratio, margin = float(ours.mean() / theirs.mean()), math.exp(error * stdtrit(len(np.unique(users)) - 1, 0.975))
    low, high = ratio / margin - 1, ratio * margin - 1
    if not reference.any():
        return None, low, high
    lift = float(values.mean() / reference.mean()) - 1
    return lift, min(low, lift), max(high, lift)


def first_of_the_best(losses: Mapping[str, Array], users: Array | None = None) -> str:
    """Return the first model whose mean loss is within one standard error of the lowest."""
    best = min(losses.values(), key=np.mean)
    return next(name for name in losses if not estimate(losses[name] - best, users).exceeds(NOTHING, errors=1))


def clearly_worse(losses: Array, reference: Array, users: Array | None, margin: float) -> bool:
    """Whether the losses exceed the reference by the share `margin`, and then by more than chance."""
    return estimate(losses - reference - margin * np.abs(reference), users).exceeds(NOTHING)
