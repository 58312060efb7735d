"""Ratings as the intervals in which a normally distributed latent score falls."""

from typing import Any

import numpy as np

from app.kernels.bayesian.drift import Paths, drift_at
from app.kernels.bayesian.normal import below, density, quantile
from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import dot

NOISE, UNCERTAINTY, CURRENT_DRIFT = range(3)
"""The rows of a side's statistics: its factor in the noise's variance, the variance that comes from not knowing its
vector, and its drift for a prediction with no time."""

_F = np.float32
_INFORMATION_SHARE = 0.6  # a level tells less than the latent score behind it, and the other side is itself uncertain
_NOISE_LEFT_AFTER_FIT = 0.7  # the share of the noise that is still in the errors of the ratings that were fitted


@inlined
def _mirrored_left(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """Return a sign and the interval's ends, mirrored if it lies on the right: Φ is precise near 0, not near 1."""
    sign = _F(-1) if a + b > 0 else _F(1)
    return sign, min(sign * a, sign * b), max(sign * a, sign * b)


@kernel
def draw_errors(cuts: Array, levels: Array, fitted: Array, precisions: Array, uniform: Array) -> Array:
    """Draws from N(0, 1 / precision), given that `fitted` plus the draw lies between the level's two cuts."""
    errors, highs = np.empty(len(fitted), np.float32), np.empty(len(fitted), np.float32)
    for n in range(len(fitted)):
        errors[n], highs[n] = cuts[levels[n]], cuts[np.uint32(levels[n] + 1)]
    for n in range(len(fitted)):
        root = np.sqrt(precisions[n])
        sign, a, b = _mirrored_left((errors[n] - fitted[n]) * root, (highs[n] - fitted[n]) * root)
        low = below(a)
        drawn = quantile(low + uniform[n] * (below(b) - low))
        errors[n] = sign * min(max(min(drawn, _F(5)), a), b) / root
    return errors


@kernel
def linearise(cuts: Array, levels: Array, fitted: Array, variances: Array) -> tuple[Array, Array]:
    """Newton's step on each level's log-probability: the precision and the error of a normal observation like it."""
    precisions, errors = np.empty(len(fitted), np.float32), np.empty(len(fitted), np.float32)
    for n in range(len(fitted)):
        deviation, level = np.sqrt(variances[n]), levels[n]
        sign, a, b = _mirrored_left((cuts[level] - fitted[n]) / deviation, (cuts[level + 1] - fitted[n]) / deviation)
        mean, curvature = (a + b) / 2, 1.0
        if b < -5:
            mean = b
        elif b - a > 0.05:
            mass = below(b) - below(a)
            mean = (density(a) - density(b)) / mass
            curvature = min(max(mean * mean + (b * density(b) - a * density(a)) / mass, 0.02), 1.0)
        precisions[n], errors[n] = curvature / variances[n], sign * mean * deviation / curvature
    return precisions, errors


@kernel
def expected_ratings(link: Array, latent_scores: Array, variances: Array) -> Array:
    """Σ_k step_k Φ((latent score − cut_k) / √variance), where `link` holds the cuts and the steps between levels."""
    ratings, scales = np.empty(len(latent_scores), np.float32), np.empty(len(latent_scores), np.float32)
    for n in range(len(latent_scores)):
        ratings[n], scales[n] = link[1, 0], _F(1) / np.sqrt(variances[n])
    for k in range(1, link.shape[1]):
        cut, step = link[0, k], link[1, k]
        for n in range(len(latent_scores)):
            ratings[n] += step * below((latent_scores[n] - cut) * scales[n])
    return ratings


@inlined
def _variance(user_stats: Array, user: int, item_stats: Array, item: int) -> Any:
    return (
        user_stats[NOISE, user] * item_stats[NOISE, item]
        + user_stats[UNCERTAINTY, user]
        + item_stats[UNCERTAINTY, item]
    )


@kernel
def pair_ratings(
    link: Array,
    item_bias: Array,
    user_side: tuple[Array, Array, Paths],
    item_side: tuple[Array, Array, Paths],
    users: Array,
    items: Array,
    at: Array,
) -> Array:
    """The expected rating of each pair at each time. A side is its factors, statistics and paths."""
    (user_factors, user_stats, user_paths), (item_factors, item_stats, item_paths) = user_side, item_side
    latent_scores, variances = np.empty(len(users), np.float32), np.empty(len(users), np.float32)
    for n in range(len(users)):
        u, i = users[n], items[n]
        if np.isnan(at[n]):
            drift = user_stats[CURRENT_DRIFT, u] + item_stats[CURRENT_DRIFT, i]
        else:
            drift = drift_at(user_paths, u, at[n]) + drift_at(item_paths, i, at[n])
        latent_scores[n] = item_bias[i] + dot(user_factors, u, item_factors, i) + drift
        variances[n] = _variance(user_stats, u, item_stats, i)
    return expected_ratings(link, latent_scores, variances)


@kernel
def user_ratings(link: Array, latent_scores: Array, user_stats: Array, item_stats: Array, user: int) -> Array:
    """One user's expected rating of every item as of now, from `latent_scores` without drift, which are overwritten."""
    variances = np.empty(len(latent_scores), np.float32)
    for i in range(len(latent_scores)):
        latent_scores[i] += user_stats[CURRENT_DRIFT, user] + item_stats[CURRENT_DRIFT, i]
        variances[i] = _variance(user_stats, user, item_stats, i)
    return expected_ratings(link, latent_scores, variances)


@kernel
def row_stats(noise: Array, information: Array, prior_variances: Array, drifts: Array) -> Array:
    """A side's statistics. Once a row's ratings are seen, a prior variance d shrinks to d / (1 + d · information)."""
    stats = np.zeros((3, len(noise)), np.float32)
    for row in range(len(noise)):
        stats[NOISE, row] = noise[row]
        for variance in prior_variances:
            stats[UNCERTAINTY, row] += variance / (1 + variance * _INFORMATION_SHARE * information[row])
        stats[CURRENT_DRIFT, row] = drifts[row]
    return stats


@kernel
def row_noises(
    indptr: Array, weights: Array, errors: Array, variances: Array, typical: float, noise_shape: float
) -> tuple[Array, Array]:
    """Each row's noise, from errors that `linearise` gave at the `typical` noise, and its ratings' information."""
    noises, information = np.empty(len(indptr) - 1, np.float32), np.empty(len(indptr) - 1)
    for row in range(len(noises)):
        squares = mass = 0.0
        for n in range(indptr[row], indptr[row + 1]):
            share = weights[n] * variances[n]
            squares += min(share, 1) * weights[n] * errors[n] * errors[n]
            mass += share
        noises[row] = typical * (2 * noise_shape + squares / _NOISE_LEFT_AFTER_FIT) / (2 * noise_shape + mass)
        information[row] = mass / noises[row]
    return noises, information
