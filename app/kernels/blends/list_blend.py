"""The loops behind the default list."""

from typing import Any

import numpy as np

from app.kernels.linear.item_regression import CsrArrays
from app.kernels.neighbors.scoring import add_rows, table_cells
from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import dot

_DAY = 86_400.0
_SITTING = 3600.0  # entries this close to a user's last one belong to the same visit
_FRESH = 0.03  # the share of all interactions over which a visit stops being fresh


@kernel
def user_traits(indptr: Array, times: Array, clock: Array) -> Array:
    """For each user: 1; the log of their history's length; the share of `clock` that passed since their last entry;
    how fresh that leaves it; the log of their days from first to last; the log of their last visit's length.

    `clock` holds evenly spaced quantiles of all times. The last four are NaN for a user with no dated entry.
    """
    traits = np.full((len(indptr) - 1, 6), np.nan, np.float32)
    for user in range(len(traits)):
        own = times[indptr[user] : indptr[user + 1]]
        first, last = np.inf, -np.inf
        for when in own:
            if not np.isnan(when):
                first, last = min(first, when), max(last, when)
        traits[user, 0], traits[user, 1] = 1, np.log(max(len(own), 1))
        if first <= last and len(clock):
            passed = visit = 0
            for tick in clock:
                passed += tick > last
            for when in own:
                visit += when > last - _SITTING
            traits[user, 2], traits[user, 3] = passed / len(clock), np.exp(-passed / len(clock) / _FRESH)
            traits[user, 4], traits[user, 5] = np.log1p((last - first) / _DAY) / 3, np.log(visit) / 2
    return traits


@kernel
def standardise(traits: Array, bounds: Array) -> None:
    """Clip each trait to bounds[0]..bounds[2] and take bounds[1] from it, in place. NaN becomes 0."""
    for user in range(len(traits)):
        for k in range(1, traits.shape[1]):
            trait = traits[user, k]
            traits[user, k] = 0 if np.isnan(trait) else min(max(trait, bounds[0, k]), bounds[2, k]) - bounds[1, k]


@kernel
def mix_profiles(indptr: Array, profiles: Array, weights: Array, tables: int) -> Array:
    """inputs[t, n] = Σ_p weights[u, t · P + p] · profiles[p, n], for each entry n of each user u."""
    inputs = np.zeros((tables, profiles.shape[1]), np.float32)
    for user in range(len(indptr) - 1):
        for t in range(tables):
            for p in range(len(profiles)):
                weight = weights[user, t * len(profiles) + p]
                for n in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
                    inputs[t, n] += weight * profiles[p, n]
    return inputs


@inlined
def _squash_factor(value: Any) -> Any:
    root = np.sqrt(np.sqrt(np.float32(1) + abs(value)))
    return np.float32(4) / ((root + np.float32(1)) * (root * root + np.float32(1)))


@kernel
def squash(sums: Array) -> None:
    """Replace each s by 4((1 + |s|)^¼ − 1), keeping its sign: close to log(1 + s), and it runs in vector registers."""
    for i in range(len(sums)):
        sums[i] *= _squash_factor(sums[i])


@kernel
def blend_scores(
    tables: tuple[CsrArrays, ...],
    history: tuple[Array, Array, Array],
    tastes: tuple[Array, Array],
    weights: Array,
    item_traits: Array,
    active: Array,
    user: int,
) -> Array:
    """exp(g) · squash(Σ_t Σ_n inputs[t, n] · tables[t][items[n]] + w · Q p_u) + Σ_k w_k · item_traits[k]

    n runs over the user's entries of `history`, and weights[user] ends with w, g and the w_k. `tastes` is P and Q,
    which may be empty. An item that is not active gets −∞.
    """
    (indptr, items, inputs), (user_factors, item_factors) = history, tastes
    start, stop, first = indptr[user], indptr[user + 1], weights.shape[1] - len(item_traits)
    sums = np.zeros(len(active), np.float32)
    for t in range(len(tables)):
        add_rows(tables[t], items[start:stop], inputs[t][start:stop], sums)
    weight, gain = weights[user, first - 2], np.exp(weights[user, first - 1])
    for i in range(len(item_factors)):
        sums[i] += weight * dot(user_factors, user, item_factors, i)
    squash(sums)
    for i in range(len(sums)):
        sums[i] = gain * sums[i] if active[i] else np.float32(-np.inf)
    for k in range(len(item_traits)):
        weight = weights[user, first + k]
        for i in range(len(sums)):
            sums[i] += weight * item_traits[k, i]
    return sums


@kernel
def blend_shares(
    tables: tuple[CsrArrays, ...],
    own: Array,
    inputs: Array,
    tastes: tuple[Array, Array],
    weight: float,
    log_gain: float,
    wanted: Array,
) -> Array:
    """The first term of `blend_scores` for distinct `wanted` items (rows), split over the user's `own` (columns).

    `tastes` holds some of `own`, and their shares of Q p_u.
    """
    shares, (liked, through_tastes) = np.zeros((len(wanted), len(own)), np.float32), tastes
    for t in range(len(tables)):
        cells = table_cells(tables[t], own, wanted, len(tables[t][0]))
        for k in range(len(wanted)):
            for n in range(len(own)):
                shares[k, n] += inputs[t, n] * cells[n, k]
    n = 0
    for m in range(len(liked)):
        while n < len(own) - 1 and own[n] != liked[m]:
            n += 1
        for k in range(len(wanted)):
            shares[k, n] += weight * through_tastes[k, m]
    for k in range(len(wanted)):
        summed = np.float32(0)
        for n in range(len(own)):
            summed += shares[k, n]
        factor = np.exp(log_gain) * _squash_factor(summed)
        for n in range(len(own)):
            shares[k, n] *= factor
    return shares
