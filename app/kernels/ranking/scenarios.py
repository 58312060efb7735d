"""The scores of `trending`, `best_sellers` and `buy_again`."""

import numpy as np

from app.kernels.ranking.selection import find
from app.kernels.support.compiler import Array, inlined, kernel

DAY = 86_400.0
_NOISE = 2.0  # likes: so that one or two on a quiet item are no trend
_MIN_RISE = 0.01
_TRIP_DECAY = 0.9  # what is left of a purchase after each later shopping day
_PRIOR_GAPS = 0.5  # with a variance of 1
_EARLY = 1.5  # standard deviations before the usual gap, at which an item is half due
_NOT_DUE = 0.02


@kernel
def rises(short: Array, middle: Array, long: Array, scales: Array) -> Array:
    """Return rise(short, middle) + rise(middle, long) for each item, and −∞ where that is not above zero.

    The counts fade at three speeds, and `scales` brings each to the present. rise(a, b) = (a − e) / √(e + 2), where
    e = b · Σa / Σb is what the item would have if it had kept its share of all likes.
    """
    sum_short = sum_middle = sum_long = 1e-100
    for i in range(len(short)):
        sum_short += short[i]
        sum_middle += middle[i]
        sum_long += long[i]
    of_short, of_middle = scales[0], scales[1]
    from_middle, from_long = of_short * sum_short / sum_middle, of_middle * sum_middle / sum_long
    scores, noise = np.empty(len(short), np.float32), np.float32(_NOISE)
    for i in range(len(short)):
        usual_short, usual_middle = np.float32(middle[i] * from_middle), np.float32(long[i] * from_long)
        rise = (np.float32(short[i] * of_short) - usual_short) / np.sqrt(usual_short + noise)
        rise += (np.float32(middle[i] * of_middle) - usual_middle) / np.sqrt(usual_middle + noise)
        scores[i] = rise if rise > _MIN_RISE else np.float32(-np.inf)
    return scores


@kernel
def above_zero(counts: Array) -> Array:
    """Return the counts as scores, with −∞ for none."""
    scores = np.empty(len(counts), np.float32)
    for i in range(len(counts)):
        scores[i] = np.float32(counts[i]) if counts[i] > 0 else np.float32(-np.inf)
    return scores


@inlined
def _due(days: float, log_gap: float, variance: float) -> float:
    """About the share of log-normal gaps that are at most that many days, moved a little earlier."""
    return float(_NOT_DUE + 1 / (1 + np.exp(-1.7 * ((np.log(days) - log_gap) / np.sqrt(variance) + _EARLY))))


@kernel
def due_scores(own: Array, items: Array, times: Array, now: float, appeal: Array, log_gaps: Array) -> Array:
    """Return habit · appeal · due for each of the ascending items `own`, and −∞ for one that was not bought.

    `items` and `times` are the user's purchases in time order. The habit counts the days on which they bought the
    item, fading with each later shopping day. Due is judged as of tomorrow, by their own gaps or else by everyone's.
    """
    habits, gaps, sums, squares = np.zeros(len(own)), np.zeros(len(own)), np.zeros(len(own)), np.zeros(len(own))
    newest, oldest = np.full(len(own), np.nan), np.full(len(own), np.nan)
    weight, later_day = 1.0, np.nan
    for n in range(len(items) - 1, -1, -1):
        day, at = np.floor(times[n] / DAY), find(own, 0, len(own), items[n])
        if day < later_day:
            weight *= _TRIP_DECAY
        later_day = day
        if at < 0 or day == oldest[at]:
            continue
        habits[at] += max(weight, 1e-6)
        if np.isnan(newest[at]):
            newest[at] = times[n]
        elif not np.isnan(day):
            gap = np.log(oldest[at] - day)
            gaps[at], sums[at], squares[at] = gaps[at] + 1, sums[at] + gap, squares[at] + gap * gap
        oldest[at] = day
    scores = np.full(len(own), -np.inf, np.float32)
    for at in range(len(own)):
        if habits[at] == 0:
            continue
        item, habit, due = min(own[at], len(appeal) - 1), habits[at], 1.0
        if not np.isnan(newest[at]):
            days = max(now - newest[at], 0) / DAY + 1
            log_gap = sums[at] / gaps[at] if gaps[at] else log_gaps[item]
            variance = (squares[at] - sums[at] * log_gap + _PRIOR_GAPS) / (max(gaps[at] - 1, 0) + _PRIOR_GAPS)
            due = _due(days, log_gap, variance)
            if gaps[at] > 1:  # a monthly item has not lapsed just because its buyer shops daily
                habit = max(habit, min(np.exp2(1 - days / np.exp(log_gap)), 1))
        scores[at] = habit * appeal[item] * due
    return scores
