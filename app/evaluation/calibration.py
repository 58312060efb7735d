"""Fitting the interval to held-out errors: its shape by likelihood, then its size by split conformal prediction."""

import math
from collections.abc import Mapping

import numpy as np

from app.data.arrays import Array
from app.evaluation.splits import RatingSplit
from app.models.baselines.baseline import BiasScorer
from app.ranking.intervals import COVERAGE, Shape, width_features

NORMAL_HALF_WIDTH = 1.2816  # of the central 80%, in standard deviations
_PRIOR_WEIGHT = 30  # holds the shape near its defaults while held-out ratings are few
_BOUNDS = (0, 1), (0.05, 2), (0, 1), (0.05, 2), (-0.4, 0.4), (None, None)  # knowing less always widens


def calibrate(
    baseline: BiasScorer, split: RatingSplit, errors: Mapping[str, Array], default: str
) -> tuple[Shape, dict[str, float]]:
    """Return the shape that fits the default model's errors, and each model's factor to cover the judged ratings."""
    train, held, judged, _ = split
    users, items, _ = width_features(train, baseline)
    known = np.column_stack([*(each[held.rows()] for each in users), *(each[held.columns] for each in items)])

    def features(model: str) -> Array:
        return np.column_stack([known, (held.values + errors[model] - train.mean) / train.spread])

    shape = _fit_shape(features(default), np.abs(errors[default]))
    count = np.count_nonzero(judged)
    level = min(1, math.ceil((count + 1) * COVERAGE) / count)
    scaled = {model: np.abs(errors[model]) * np.exp(-features(model) @ shape) for model in errors}
    return shape, {model: float(np.quantile(sizes[judged], level)) for model, sizes in scaled.items()}


def _fit_shape(features: Array, sizes: Array) -> Shape:
    """Fit the shape by maximum likelihood: errors are Laplace, with a scale log-linear in the features."""
    from scipy.optimize import minimize

    prior = np.array(Shape())
    if not sizes.any():
        return Shape()
    design, sizes = np.column_stack([features, np.ones(len(sizes))]), sizes / sizes.mean()

    def loss(parameters: Array) -> tuple[float, Array]:
        logs, departure = design @ parameters, np.append(parameters[:-1] - prior, 0)
        scaled = sizes * np.exp(-logs)
        value = np.sum(scaled + logs) + _PRIOR_WEIGHT * departure @ departure
        return value / len(sizes), ((1 - scaled) @ design + 2 * _PRIOR_WEIGHT * departure) / len(sizes)

    return Shape(*minimize(loss, np.append(prior, 0), jac=True, bounds=_BOUNDS).x[:-1].tolist())
