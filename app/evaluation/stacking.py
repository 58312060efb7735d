"""Weights for a blend of rating models, from their predictions of held-out ratings (Breiman 1996)."""

from collections.abc import Mapping

import numpy as np

from app.data.arrays import Array

_MOST_MEMBERS = 3  # each is a further call for every prediction served
_LEAST_GAIN = 0.001  # of the squared error
_CHANCE = 8  # a useless member lowers the squared error by about 1/n, and by this many times that hardly ever


def stack(predictions: Mapping[str, Array], truth: Array, first: str) -> tuple[dict[str, float], float]:
    """Non-negative weights and an offset. Members join `first` one at a time, while each clearly helps."""
    weights, offset, error = _regress(predictions, [first], truth)
    for _ in range(_MOST_MEMBERS - 1):
        trials = [_regress(predictions, [*weights, name], truth) for name in predictions if name not in weights]
        best = min(trials, key=lambda trial: trial[2], default=None)
        if best is None or best[2] >= error * (1 - max(_LEAST_GAIN, _CHANCE / len(truth))):
            break
        weights, offset, error = best
    return weights, offset


def _regress(predictions: Mapping[str, Array], names: list[str], truth: Array) -> tuple[dict[str, float], float, float]:
    from scipy.optimize import nnls

    columns, target = np.column_stack([predictions[name] for name in names]).astype(float), truth.astype(float)
    means = columns.mean(axis=0)
    weights, distance = nnls(columns - means, target - target.mean())
    members = {name: float(weight) for name, weight in zip(names, weights, strict=True) if weight > 0}
    return members, float(target.mean() - means @ weights), distance**2
