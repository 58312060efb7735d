"""Histories in time order. Entries that share a time form a moment, within which every order is equally likely.

One step along a history multiplies by the decay ρ, and each weight here is the mean of ρ^steps over all those orders.
A user's undated entries form a moment of their own, with no path to any other.
"""

import numpy as np

from app.kernels.support.compiler import Array, inlined, kernel

FAINT = 0.01  # weights below this are dropped
CROWD = 100  # a moment with more entries is a bulk load, and says nothing of what goes with what


@inlined
def _mean_decay(decay: float, size: int) -> float:
    """The mean of ρ^k for k from 0 to size − 1."""
    return 1.0 if size == 1 else (1 - decay ** float(size)) / ((1 - decay) * size)


def time_order(indptr: Array, times: Array) -> Array:
    """The positions that put each row in time order, undated entries first."""
    return _by_row(indptr, np.fmax(times, -np.inf).argsort())  # one sort in NumPy beats one a row in a kernel


@kernel
def _by_row(indptr: Array, positions: Array) -> Array:
    """Group the positions by their rows, keeping their order within each."""
    rows, order, ends = np.empty(len(positions), np.uint32), np.empty(len(positions), np.int64), indptr.copy()
    for row in range(len(indptr) - 1):
        for n in range(indptr[row], indptr[row + 1]):
            rows[n] = row
    for n in positions:
        order[ends[rows[n]]] = n
        ends[rows[n]] += 1
    return order


@kernel
def moments(indptr: Array, times: Array, order: Array) -> tuple[Array, Array, Array]:
    """For each place in the time order: its moment's first place and size, and whether that leads on to another."""
    firsts, sizes = np.empty(len(times), np.int64), np.empty(len(times), np.int32)
    leads_on = np.empty(len(times), np.bool_)
    for user in range(len(indptr) - 1):
        first, stop = indptr[user], indptr[user + 1]
        while first < stop:
            when, end = times[order[first]], first + 1
            while end < stop and (times[order[end]] == when or np.isnan(times[order[end]])):
                end += 1
            for n in range(first, end):
                firsts[n], sizes[n], leads_on[n] = first, end - first, end < stop and not np.isnan(when)
            first = end
    return firsts, sizes, leads_on


@kernel
def recency(indptr: Array, times: Array, order: Array, decays: Array, weights: Array) -> None:
    """Set weights[k, n] to decays[k]^age, where age counts the user's entries after n. Faint ones are left alone."""
    _, sizes, leads_on = moments(indptr, times, order)
    for user in range(len(indptr) - 1):
        start, stop = indptr[user], indptr[user + 1]
        for k in range(len(decays)):
            end, reach = stop, 1.0
            while end > start and reach >= FAINT and (end == stop or leads_on[end - 1]):
                size = sizes[end - 1]
                mean = _mean_decay(decays[k], size)
                for n in range(end - size, end):
                    weights[k, order[n]] = reach * mean
                end -= size
                reach *= 1 - (1 - decays[k]) * mean * size  # ρ^size


@kernel
def follower_rows(
    places: tuple[Array, ...], timeline: tuple[Array, ...], decay: float, followers: Array, wanted: Array
) -> None:
    """For the item of each row j of `places`, add ρ^d to followers[j, i] for every i that comes d steps after it,
    and ρ^d times that entry's value to wanted[j, i].

    `timeline` holds items, values and the arrays of `moments`, all in time order; an item below 0 is
    passed over. `places` lists where each item stands in it.
    """
    indptr, positions = places
    items, values, firsts, sizes, leads_on = timeline
    to_edge, across = np.empty(CROWD + 1, np.float64), np.empty(CROWD + 1, np.float64)
    for size in range(1, CROWD + 1):
        to_edge[size], across[size] = _mean_decay(decay, size), decay ** float(size)
    for j in range(len(followers)):
        for n in positions[indptr[j] : indptr[j + 1]]:
            first, size = firsts[n], sizes[n]
            if size > CROWD:
                continue
            weight = decay * (1 - to_edge[size]) / ((1 - decay) * max(size - 1, 1))
            reach = decay * to_edge[size]
            while True:
                for m in range(first, first + size):
                    if m != n and items[m] >= 0:
                        followers[j, items[m]] += weight
                        wanted[j, items[m]] += weight * values[m]
                if not leads_on[first] or reach < FAINT or sizes[first + size] > CROWD:
                    break
                first += size
                size = sizes[first]
                weight = reach * to_edge[size]
                reach *= across[size]
