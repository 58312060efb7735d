"""Ratings as the intervals in which a hidden, normally distributed opinion falls."""

from typing import Any

import numpy as np

from app.kernels.bayesian.drift import Paths, drift_at
from app.kernels.bayesian.normal import below, density, quantile
from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import dot

NOISE, DOUBT, PRESENT = range(3)
"""The rows of a side's traits: its factor in the noise's variance, the variance that comes from not knowing its
vector, and its drift as of now."""

_F = np.float32
_TELLING = 0.6  # a level tells less than the opinion behind it, and the other side is itself uncertain
_LEFT_BY_A_FIT = 0.7  # the share of the noise that is still in the errors of the ratings that were fitted


@inlined
def _leftwards(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """Φ is precise near 0 and not near 1, so an interval on the right is mirrored. Returns the sign and the ends."""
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
        sign, a, b = _leftwards((errors[n] - fitted[n]) * root, (highs[n] - fitted[n]) * root)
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
        sign, a, b = _leftwards((cuts[level] - fitted[n]) / deviation, (cuts[level + 1] - fitted[n]) / deviation)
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
def expected_ratings(link: Array, opinions: Array, variances: Array) -> Array:
    """Σ_k step_k Φ((opinion − cut_k) / √variance), where `link` holds the cuts and the steps between levels."""
    ratings, sharpness = np.empty(len(opinions), np.float32), np.empty(len(opinions), np.float32)
    for n in range(len(opinions)):
        ratings[n], sharpness[n] = link[1, 0], _F(1) / np.sqrt(variances[n])
    for k in range(1, link.shape[1]):
        cut, step = link[0, k], link[1, k]
        for n in range(len(opinions)):
            ratings[n] += step * below((opinions[n] - cut) * sharpness[n])
    return ratings


@inlined
def _variance(user_traits: Array, user: int, item_traits: Array, item: int) -> Any:
    return user_traits[NOISE, user] * item_traits[NOISE, item] + user_traits[DOUBT, user] + item_traits[DOUBT, item]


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
    """The expected rating of each pair at each time. A side is its factors, traits and paths."""
    (user_factors, user_traits, user_paths), (item_factors, item_traits, item_paths) = user_side, item_side
    opinions, variances = np.empty(len(users), np.float32), np.empty(len(users), np.float32)
    for n in range(len(users)):
        u, i = users[n], items[n]
        if np.isnan(at[n]):
            drift = user_traits[PRESENT, u] + item_traits[PRESENT, i]
        else:
            drift = drift_at(user_paths, u, at[n]) + drift_at(item_paths, i, at[n])
        opinions[n] = item_bias[i] + dot(user_factors, u, item_factors, i) + drift
        variances[n] = _variance(user_traits, u, item_traits, i)
    return expected_ratings(link, opinions, variances)


@kernel
def user_ratings(link: Array, opinions: Array, user_traits: Array, item_traits: Array, user: int) -> Array:
    """One user's expected rating of every item as of now, from `opinions` without drift, which are overwritten."""
    variances = np.empty(len(opinions), np.float32)
    for i in range(len(opinions)):
        opinions[i] += user_traits[PRESENT, user] + item_traits[PRESENT, i]
        variances[i] = _variance(user_traits, user, item_traits, i)
    return expected_ratings(link, opinions, variances)


@kernel
def row_traits(noise: Array, information: Array, doubts: Array, paths: Paths, presents: Array) -> Array:
    """A direction of prior variance d keeps d / (1 + d · information), roughly, once a row's ratings are seen."""
    traits = np.zeros((3, len(noise)), np.float32)
    for row in range(len(noise)):
        traits[NOISE, row] = noise[row]
        for doubt in doubts:
            traits[DOUBT, row] += doubt / (1 + doubt * _TELLING * information[row])
        if not np.isnan(presents[row]):
            traits[PRESENT, row] = drift_at(paths, row, presents[row])
    return traits


@kernel
def row_noises(
    indptr: Array, weights: Array, errors: Array, variances: Array, typical: float, evenness: float
) -> tuple[Array, Array]:
    """Each row's noise, from errors that `linearise` gave at the `typical` noise, and its ratings' information."""
    noises, information = np.empty(len(indptr) - 1, np.float32), np.empty(len(indptr) - 1)
    for row in range(len(noises)):
        squares = mass = 0.0
        for n in range(indptr[row], indptr[row + 1]):
            share = weights[n] * variances[n]
            squares += min(share, 1) * weights[n] * errors[n] * errors[n]
            mass += share
        noises[row] = typical * (2 * evenness + squares / _LEFT_BY_A_FIT) / (2 * evenness + mass)
        information[row] = mass / noises[row]
    return noises, information
