"""The ranker's network, for one list's candidates."""

from typing import Any

import numpy as np

from app.kernels.ranking.features import DAY, MONTH
from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import LANES, load, load_one, splat, store


@kernel
def network_scores(features: Array, low: Array, high: Array, weights: tuple[Array, Array, Array, Array]) -> Array:
    """Return x · linear + max(x · hidden + bias, 0) · output for each row x, held between `low` and `high`.

    The number of hidden units must be a multiple of 32.
    """
    linear, hidden, bias, output = weights
    scores, inputs, zero = np.empty(len(features), np.float32), np.empty_like(features), np.float32(0)
    for n in range(len(features)):
        score = zero
        for k in range(len(linear)):
            inputs[n, k] = min(max(features[n, k], low[k]), high[k])
            score += inputs[n, k] * linear[k]
        scores[n] = score
    units = np.empty((len(features), len(bias)), np.float32)
    for first in range(0, len(bias), 2 * LANES):
        for n in range(len(features)):
            left = right = splat(zero)
            for k in range(len(linear)):
                value = load_one(inputs, n, k)
                left += value * load(hidden, k, first)
                right += value * load(hidden, k, first + LANES)
            store(units, n, first, left)
            store(units, n, first + LANES, right)
    for n in range(len(features)):
        score = zero
        for unit in range(len(bias)):
            score += max(units[n, unit] + bias[unit], zero) * output[unit]
        scores[n] += score
    return scores


@inlined
def _fourth_highest(values: Array) -> Any:
    """Return the fourth highest value, or −∞ if there are fewer."""
    first = second = third = fourth = np.float32(-np.inf)
    for value in values:
        fourth, third = max(fourth, min(value, third)), max(third, min(value, second))
        second, first = max(second, min(value, first)), max(first, value)
    return fourth


@kernel
def lift_surges(features: Array, columns: Array, limits: Array, scores: Array) -> None:
    """Raise each row whose log counts in those columns pass their limits. At twice a limit, it passes the best.

    A limit is at least twice the fourth highest count, so that a busy day for the whole site is no surge.
    """
    excess, best = np.zeros(len(features), np.float32), scores.max()
    for k in range(len(columns)):
        limit = limits[k]
        for n in range(len(features)):
            if features[n, columns[k]] > limit:
                limit = max(limit, _fourth_highest(features[:, columns[k]]) + np.float32(np.log(2)))
                break
        for n in range(len(features)):
            excess[n] = max(excess[n], features[n, columns[k]] - limit)
    for n in range(len(features)):
        if excess[n] > 0:
            scores[n] += excess[n] + min(excess[n] / np.log(2), 1) ** 2 * (best - scores[n])


@kernel
def sort_among(scores: Array, chosen: Array) -> None:
    """Put the chosen scores in descending order, and leave the others where they are."""
    places = np.nonzero(chosen)[0]
    for n in range(1, len(places)):
        score, k = scores[places[n]], n
        while k and scores[places[k - 1]] < score:
            scores[places[k]] = scores[places[k - 1]]
            k -= 1
        scores[places[k]] = score


@kernel
def trending_among(items: Array, from_counts: tuple[int, int], log_likes: Array, likes: Array, trained: Array) -> Array:
    """Return the candidates that owe their places to recent likes. `log_likes` begins with their counts' features.

    They are those that only the counts brought, if liked this month, and those that have surged since training.
    `likes` and `trained` hold every item's likes, now and then.
    """
    found, filled = np.empty(len(items), np.int32), 0
    for n in range(len(items)):
        item, today, month = items[n], log_likes[n, DAY], log_likes[n, MONTH]
        if from_counts[0] <= n < from_counts[1]:
            is_trending = month > np.log(0.5)
        else:
            is_trending = today > max(np.log(2.5), month - np.log(2))
            if is_trending:
                is_trending = likes[item] - (trained[item] if item < len(trained) else 0) > np.exp(today) / 2
        found[filled] = item
        filled += is_trending
    return found[:filled]
