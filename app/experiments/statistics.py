"""Compares arms with the control, by intervals that hold however often they are read.

The interval is the asymptotic confidence sequence of Waudby-Smith et al. (arXiv:2103.06476), around a relative lift
whose variance comes from the delta method. What users did before is regressed out first (CUPED; Deng et al. 2013).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array
from app.experiments.observations import Sample

ALPHA = 0.05
MIN_USERS = 30  # in each arm, before anything is concluded
MIN_ACTIVE_USERS = 5  # with an outcome, in each arm, before there is an interval

_SPLIT_ALARM = 0.001
_TIGHTEST_AT_USERS = 5000
_MIN_USERS_TO_REGRESS = 100
_ROUGH = 0.2  # a ratio is rough while its margin is more than this part of it


class ArmSummary(NamedTuple):
    """Of the adjusted outcome."""

    users: int
    active_users: int
    mean: float
    variance: float


class Interval(NamedTuple):
    low: float
    high: float


class ArmComparison(NamedTuple):
    """An arm against the control."""

    users: int  # in the two
    lift: float | None = None
    interval: Interval | None = None
    sign: int = 0  # 1 once the arm is shown to be better, and -1 once worse


class Analysis(NamedTuple):
    arms: list[ArmSummary]
    comparisons: dict[int, ArmComparison]  # for each arm but the control
    alpha: float  # of each comparison
    split_ok: bool
    variance_removed: float

    @property
    def winner(self) -> int | None:
        """The best of the arms that beat the control, or the control once it beats them all."""
        if not self.split_ok:
            return None
        if better := [arm for arm, each in self.comparisons.items() if each.sign > 0]:
            return max(better, key=lambda arm: self.arms[arm].mean)
        return 0 if all(each.sign < 0 for each in self.comparisons.values()) else None


def analyse(sample: Sample, shares: Sequence[float]) -> Analysis:
    users = np.bincount(sample.arms, minlength=len(shares))
    active = np.bincount(sample.arms[sample.outcome != 0], minlength=len(shares))
    means, variances = _moments(sample.outcome, sample.arms, users)
    plain_variance = variances @ users
    if plain_variance and len(sample.arms) >= _MIN_USERS_TO_REGRESS and sample.covariates.any():
        adjusted = sample.outcome - _explained(sample.outcome - means[sample.arms], sample.covariates)
        means, variances = _moments(adjusted, sample.arms, users)
    arms = list(map(ArmSummary, users.tolist(), active.tolist(), means.tolist(), variances.tolist()))
    alpha = ALPHA / (len(arms) - 1)  # Bonferroni's correction
    comparisons = {arm: _compare(arms[0], arms[arm], alpha) for arm in range(1, len(arms))}
    removed = max(0.0, float(1 - variances @ users / plain_variance)) if plain_variance else 0.0
    return Analysis(arms, comparisons, alpha, _fits_shares(users, shares), removed)


def half_width(users: float, alpha: float) -> float:
    """Return half the confidence sequence's width, in standard errors, when the two arms have that many users."""
    scaled = users * (-2 * math.log(alpha) + math.log(1 - 2 * math.log(alpha))) / _TIGHTEST_AT_USERS
    return math.sqrt(2 * (scaled + 1) * math.log(math.sqrt(scaled + 1) / alpha) / scaled)


def _moments(values: Array, arms: Array, users: Array) -> tuple[Array, Array]:
    """Return each arm's mean and sample variance."""
    means = np.bincount(arms, values, len(users)) / np.maximum(users, 1)
    return means, np.bincount(arms, (values - means[arms]) ** 2, len(users)) / np.maximum(users - 1, 1)


def _explained(deviations: Array, covariates: Array) -> Array:
    """Return the least-squares fit of the deviations by the covariates. It has mean zero over all arms together."""
    centred = covariates - covariates.mean(axis=0)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-9)  # money and counts differ by many orders
    return np.asarray(centred @ np.linalg.lstsq(centred.T @ centred, centred.T @ deviations, rcond=1e-10)[0])


def _compare(control: ArmSummary, arm: ArmSummary, alpha: float) -> ArmComparison:
    users = control.users + arm.users
    if not (control.users and arm.users):
        return ArmComparison(users)
    errors = half_width(users, alpha)
    sign = _sign_of_difference(control, arm, errors)
    if not control.active_users or control.mean <= 0:
        return ArmComparison(users, sign=sign)
    ratio = arm.mean / control.mean
    if min(control.active_users, arm.active_users) < MIN_ACTIVE_USERS or ratio <= 0:
        return ArmComparison(users, ratio - 1, sign=sign)
    margin = errors * math.sqrt(arm.variance / arm.users + ratio**2 * control.variance / control.users) / control.mean
    # The delta method shrinks the margin with the ratio. On few users that would condemn arms that trail by chance.
    upward = margin / ratio if ratio < 1 and margin > _ROUGH * ratio else margin
    interval = Interval(ratio - 1 - margin, ratio - 1 + upward)
    return ArmComparison(users, ratio - 1, interval, 0 if interval.low <= 0 <= interval.high else sign)


def _sign_of_difference(control: ArmSummary, arm: ArmSummary, errors: float) -> int:
    """Return the sign of the difference in means if it exceeds that many standard errors, and else 0.

    An arm whose few users have bought little so far shows too small a variance, so each takes at least that of both.
    """
    if min(control.users, arm.users) < MIN_USERS:
        return 0
    difference, part = arm.mean - control.mean, arm.users / (control.users + arm.users)
    pooled = part * arm.variance + (1 - part) * control.variance + part * (1 - part) * difference**2
    variance = sum(max(each.variance, pooled) / each.users for each in (control, arm))
    is_clear = difference**2 > errors**2 * variance and not math.isclose(arm.mean, control.mean)
    return int(np.sign(difference)) if is_clear else 0


def _fits_shares(users: Array, shares: Sequence[float]) -> bool:
    """Whether the arms' sizes pass Pearson's chi-squared test."""
    from scipy.special import chdtrc  # it would slow every start

    expected = users.sum() * np.array(shares)
    if expected.min() < 5:  # too few for the test to hold
        return True
    return bool(chdtrc(len(shares) - 1, ((users - expected) ** 2 / expected).sum()) >= _SPLIT_ALARM)
