"""Biases that wander in time: Ornstein–Uhlenbeck processes, constant within each cell of a time grid.

A path is kept only at its knots, the cells in which its owner has ratings. Knot 0 belongs to nobody: it takes the
undated ratings, and stays at zero.
"""

from typing import Any

import numpy as np

from app.kernels.support.compiler import Array, inlined, kernel

Paths = tuple[Array, Array, Array, Array]
"""Paths on several grids: each grid's cell width, a row of knot offsets by owner for each, and each knot's cell
and value."""

CELLS = 3  # a path's correlation falls to 1/e over this many cells
_CORRELATION = np.append(np.exp(-np.arange(16 * CELLS) / CELLS), 0).astype(np.float32)
_UNLINKED = len(_CORRELATION) - 1  # the gap from which there is no correlation
_ORIGIN, _FARTHEST = 21_900 * 86_400.0, 2.0**31 - 1
_SESSION_SHARE, _NEXT_RATING_SECONDS = 0.6, 60.0
_ONE = np.float32(1)


@inlined
def _cell(time: Any, width: Any) -> Any:
    """The time's cell, in 32 bits. A grid of seconds covers 1962 to 2097, and other times share its ends."""
    return np.int64(min(max(np.floor((time - _ORIGIN) / width), -_FARTHEST), _FARTHEST))


@inlined
def _correlation(gap: Any) -> Any:
    return _CORRELATION[np.uint64(min(gap, _UNLINKED))]


@kernel
def find_knots(order: Array, owners: Array, times: Array, width: float, n_owners: int) -> tuple[Array, ...]:
    """Each rating's knot, each owner's offsets, and each knot's cell and gap from the knot before.

    `order` lists the ratings by owner, then time.
    """
    knots, cells = np.zeros(len(times), np.uint32), np.zeros(len(order) + 1, np.int32)
    gaps, indptr = np.full(len(order) + 2, _UNLINKED, np.uint8), np.zeros(n_owners + 1, np.int64)
    count, owner = 0, -1
    for n in order:
        if np.isnan(times[n]):
            continue
        cell = _cell(times[n], width)
        if owners[n] != owner or cell != cells[count]:
            count += 1
            gaps[count] = min(cell - cells[count - 1], _UNLINKED) if owners[n] == owner else _UNLINKED
            cells[count], owner = cell, owners[n]
            indptr[owner + 1] += 1
        knots[n] = count
    indptr[0] = 1
    for owner in range(n_owners):
        indptr[owner + 1] += indptr[owner]
    return knots, indptr, cells[: count + 1].copy(), gaps[: count + 2].copy()


@kernel
def redraw_path(
    knots: Array, gaps: Array, weights: Array, errors: Array, variance: float, noise: Array, path: Array
) -> tuple[float, float, float]:
    """Replace `path` by a draw from its posterior, or by its mean if `noise` is zero, and update `errors`.

    A Kalman filter runs forwards and the draw backwards. Returns what the variance is learnt from: the path's
    squared innovations, and Σ w f (e + f) and Σ w f² over the ratings.
    """
    count, v = len(path), np.float32(variance)
    sums, filtered = np.zeros((count, 2), np.float32), np.zeros((count, 2), np.float32)
    for n in range(len(knots)):
        sums[knots[n], 0] += weights[n]
        sums[knots[n], 1] += weights[n] * errors[n]
    mean = spread = later = np.float32(0)
    for j in range(1, count):
        sums[j, 1] += sums[j, 0] * path[j]
        r = _CORRELATION[gaps[j]]
        ahead = v + r * r * (spread - v)
        gain = _ONE / (_ONE + ahead * sums[j, 0])
        mean, spread = (r * mean + ahead * sums[j, 1]) * gain, ahead * gain
        filtered[j, 0], filtered[j, 1] = mean, spread
    steps, energy, fit, size = np.zeros(count, np.float32), 0.0, 0.0, 0.0
    for j in range(count - 1, 0, -1):
        r, mean, spread = _CORRELATION[gaps[j + 1]], filtered[j, 0], filtered[j, 1]
        fresh = v * (_ONE - r * r)
        share = spread / (fresh + r * r * spread)
        value = mean + share * r * (later - r * mean) + np.sqrt(share * fresh) * noise[j]
        energy += (value - r * later) ** 2 / (_ONE - r * r)
        fit += sums[j, 1] * value
        size += sums[j, 0] * value * value
        steps[j], path[j], later = value - path[j], value, value
    for n in range(len(knots)):
        errors[n] -= steps[knots[n]]
    return energy, fit, size


@kernel
def smooth_paths(
    order: Array, owners: Array, times: Array, grids: Array, weights: Array, errors: Array, n_owners: int
) -> tuple[Array, Array, Array]:
    """Fit a path on each grid (a width and a variance) to what the wider ones left of `errors`, which are updated."""
    indptrs, used = np.empty((grids.shape[1], n_owners + 1), np.int64), 0
    room = grids.shape[1] * (len(order) + 1)
    all_cells, values = np.empty(room, np.int32), np.zeros(room, np.float32)
    trust, no_noise = np.empty(len(order), np.float32), np.zeros(len(order) + 1, np.float32)
    for grid in range(grids.shape[1] - 1, -1, -1):
        unfitted = 0.0
        for finer in range(grid):
            unfitted += grids[1, finer]
        for n in range(len(order)):
            trust[n] = weights[n] / (1 + weights[n] * unfitted)
        knots, indptr, cells, gaps = find_knots(order, owners, times, grids[0, grid], n_owners)
        redraw_path(knots, gaps, trust, errors, grids[1, grid], no_noise, values[used : used + len(cells)])
        for owner in range(n_owners + 1):
            indptrs[grid, owner] = used + indptr[owner]
        for cell in cells:
            all_cells[used] = cell
            used += 1
    return indptrs, all_cells[:used].copy(), values[:used].copy()


@kernel
def drift_at(paths: Paths, owner: int, time: float) -> float:
    """The sum of the owner's paths: between two knots, the process's mean given both."""
    widths, indptrs, cells, values = paths
    drift = 0.0
    for grid in range(len(widths)):
        first, last = indptrs[grid, owner], indptrs[grid, owner + 1]
        if first == last:
            continue
        cell, j, span = _cell(time, widths[grid]), first, last - first
        while span > 1:
            j += span // 2 if cells[j + span // 2] <= cell else 0
            span -= span // 2
        a = _correlation(abs(cell - cells[j]))
        if cell <= cells[j] or j + 1 == last:
            drift += a * values[j]
        else:
            b = _correlation(cells[j + 1] - cell)
            drift += (a * (1 - b * b) * values[j] + b * (1 - a * a) * values[j + 1]) / (1 - a * a * b * b)
    return drift


@kernel
def drifts_at(paths: Paths, owners: Array, times: Array) -> Array:
    """`drift_at` for each pair; an undated one has none."""
    drifts = np.zeros(len(owners), np.float32)
    for n in range(len(owners)):
        if not np.isnan(times[n]):
            drifts[n] = drift_at(paths, owners[n], times[n])
    return drifts


@kernel
def next_drifts(paths: Paths, indptr: Array, times: Array) -> Array:
    """Each user's expected drift over their next few ratings, whenever those come; `times` are their ratings'.

    Next ratings often continue the last session, and otherwise begin one like any other of that user's. So this
    mixes the drift just after the latest rating with the mean drift over all of them.
    """
    drifts = np.zeros(len(indptr) - 1, np.float32)
    for user in range(len(drifts)):
        total, dated, latest = 0.0, False, 0.0
        for time in times[indptr[user] : indptr[user + 1]]:
            if not np.isnan(time):
                total += drift_at(paths, user, time)
                dated, latest = True, max(latest, time) if dated else time
        if dated:
            usual = total / (indptr[user + 1] - indptr[user])
            drifts[user] = usual + _SESSION_SHARE * (drift_at(paths, user, latest + _NEXT_RATING_SECONDS) - usual)
    return drifts
