"""The loops behind the default list."""

import numpy as np

from app.kernels.compiler import Array, kernel
from app.kernels.item_regression import Rows
from app.kernels.simd import LANES, dot, prefetch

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


@kernel
def add_rows(table: Rows, history: Rows, user: int, sums: Array) -> None:
    """sums += Σ_j history[user, j] · table[j]"""
    indptr, columns, values = table
    user_indptr, items, inputs = history
    stop = user_indptr[user + 1]
    for n in range(user_indptr[user], stop):
        ahead = items[min(n + 2, stop - 1)]  # rows lie far apart, and each is too short for the processor to foresee
        for m in range(indptr[ahead], indptr[ahead + 1], LANES):
            prefetch(columns, m)
            prefetch(values, m)
        weight = inputs[n]
        if weight != 0:
            for m in range(np.uint64(indptr[items[n]]), np.uint64(indptr[items[n] + 1])):
                sums[np.uint32(columns[m])] += weight * values[m]


@kernel
def add_shares(table: Rows, history: Rows, user: int, wanted: Array, shares: Array) -> None:
    """shares[k, n] += what the user's entry n adds to sums[wanted[k]] in `add_rows`. The wanted items are distinct."""
    indptr, columns, values = table
    user_indptr, items, inputs = history
    places = np.zeros(len(indptr), np.int32)
    for k in range(len(wanted)):
        places[wanted[k]] = k + 1
    for n in range(user_indptr[user], user_indptr[user + 1]):
        if inputs[n] != 0:
            for m in range(np.uint64(indptr[items[n]]), np.uint64(indptr[items[n] + 1])):
                place = places[np.uint32(columns[m])]
                if place:
                    shares[place - 1, n - user_indptr[user]] += inputs[n] * values[m]


@kernel
def add_tastes(user_factors: Array, item_factors: Array, user: int, weight: float, sums: Array) -> None:
    """sums += weight · Q p_u"""
    for i in range(len(sums)):
        sums[i] += np.float32(weight) * dot(user_factors, user, item_factors, i)


@kernel
def squash(sums: Array) -> None:
    """Replace each s by 4((1 + |s|)^¼ − 1), keeping its sign: close to log(1 + s), and it runs in vector registers."""
    for i in range(len(sums)):
        root = np.sqrt(np.sqrt(np.float32(1) + abs(sums[i])))
        sums[i] = np.float32(4) * sums[i] / ((root + np.float32(1)) * (root * root + np.float32(1)))


@kernel
def finish_scores(sums: Array, weights: Array, user: int, item_traits: Array, active: Array) -> None:
    """sums_i = exp(g) · squash(sums_i) + Σ_k w_k · item_traits[k, i], or −∞ for an item that is not active.

    weights[user] ends with g and then the w_k.
    """
    first = weights.shape[1] - len(item_traits)
    gain = np.exp(weights[user, first - 1])
    squash(sums)
    for i in range(len(sums)):
        sums[i] = gain * sums[i] if active[i] else np.float32(-np.inf)
    for k in range(len(item_traits)):
        weight = weights[user, first + k]
        for i in range(len(sums)):
            sums[i] += weight * item_traits[k, i]
