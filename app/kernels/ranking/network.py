"""The ranker's network, for one list's candidates."""

import numpy as np

from app.kernels.support.compiler import Array, kernel


@kernel
def network_scores(features: Array, low: Array, high: Array, weights: tuple[Array, Array, Array, Array]) -> Array:
    """Return x · linear + max(x · hidden + bias, 0) · output for each row x, held between `low` and `high`."""
    linear, hidden, bias, output = weights
    scores, units = np.empty(len(features), np.float32), np.empty(len(bias), np.float32)
    for n in range(len(features)):
        score = np.float32(0)
        for unit in range(len(units)):
            units[unit] = bias[unit]
        for k in range(len(linear)):
            value = min(max(features[n, k], low[k]), high[k])
            score += value * linear[k]
            if value != 0:
                for unit in range(len(units)):
                    units[unit] += value * hidden[k, unit]
        for unit in range(len(units)):
            score += max(units[unit], np.float32(0)) * output[unit]
        scores[n] = score
    return scores


@kernel
def add_excess(features: Array, columns: Array, limits: Array, scores: Array) -> None:
    """Add to each score how far its row's features in those columns lie above their limits."""
    for n in range(len(features)):
        for k in range(len(columns)):
            scores[n] += max(features[n, columns[k]] - limits[k], np.float32(0))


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
