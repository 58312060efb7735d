"""Weights for a blend of rating models, from their predictions of held-out ratings (Breiman 1996)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array

_MAX_MEMBERS = 3  # each is a further call for every prediction served
_MIN_GAIN = 0.001  # of the squared error
_CHANCE = 8  # a useless term lowers the squared error by about 1/n, and by this many times that hardly ever
_RIDGE = 5  # on the corrections, whose columns may be all but equal


class Stack(NamedTuple):
    weights: dict[str, float]  # above zero, the largest first
    offset: float
    corrections: tuple[float, ...]  # of either sign; none where they do not help


def stack(predictions: Mapping[str, Array], corrections: Array, truth: Array, first: str) -> Stack:
    """Build a blend: begin with `first`, add the corrections, then one model at a time while each clearly helps."""

    def helps(trial: float, terms: int = 1) -> bool:
        return trial < error * (1 - max(_MIN_GAIN, (_CHANCE + 2 * (terms - 1)) / len(truth)))

    best, error = _regress(predictions, [first], corrections[:, :0], truth)
    corrected = _regress(predictions, [first], corrections, truth)
    if helps(corrected[1], corrections.shape[1]):
        best, error = corrected
    used = corrections[:, : len(best.corrections)]
    for _ in range(_MAX_MEMBERS - 1):
        others = [name for name in predictions if name not in best.weights]
        trials = [_regress(predictions, [*best.weights, name], used, truth) for name in others]
        if not trials or not helps((trial := min(trials, key=lambda each: each[1]))[1]):
            break
        best, error = trial
    return best


def _regress(
    predictions: Mapping[str, Array], names: list[str], corrections: Array, truth: Array
) -> tuple[Stack, float]:
    from scipy.optimize import lsq_linear

    columns = np.column_stack([*(predictions[name] for name in names), corrections]).astype(float)
    means, mean, free = columns.mean(axis=0), truth.mean(dtype=float), np.arange(columns.shape[1]) >= len(names)
    ridge = np.diag(free * np.sqrt(_RIDGE) * truth.std())
    design, target = np.vstack([columns - means, ridge]), np.append(truth - mean, np.zeros(len(free)))
    fit = lsq_linear(design, target, (np.where(free, -np.inf, 0), np.inf), method="bvls")
    ranked = sorted(zip(fit.x[~free].tolist(), names, strict=True), reverse=True)
    weights = {name: weight for weight, name in ranked if weight > 0}
    return Stack(weights, float(mean - means @ fit.x), tuple(fit.x[free].tolist())), fit.cost
