"""Stochastic gradient descent for matrix factorisation, SVD++ and timeSVD++."""

from typing import Any

import numpy as np

from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import LANES, load, mix, prefetch, splat, store, total

_ITEMS_AHEAD = 8  # a large catalogue's rows are not in the core's own cache, and take that many ratings to arrive
_CELLS_AHEAD = 12 * LANES  # of a user's run in an array; the processor foresees the rest


@kernel
def stratify(indptr: Array, items: Array, block_of: Array, blocks: int, seed: int) -> tuple[Array, Array]:
    """Order the ratings by item block, then by user, and at random within a user.

    Returns `offsets` and `order`: user u's ratings in block b are order[offsets[b, u] : offsets[b, u + 1]].
    """
    users = len(indptr) - 1
    offsets = np.zeros((blocks, users + 1), np.int64)
    order = np.empty(len(items), np.uint32)
    state = np.uint64(seed)
    filled = 0
    for b in range(blocks):
        for u in range(users):
            offsets[b, u] = start = filled
            for n in range(indptr[u], indptr[u + 1]):
                if block_of[items[n]] == b:
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    place = start + ((np.int64(state >> np.uint64(33)) * (filled - start + 1)) >> 31)
                    order[filled] = order[place]
                    order[place] = n
                    filled += 1
        offsets[b, users] = filled
    return offsets, order


@inlined
def _sum_features(features: tuple[Array, Array, Array, Array], u: int, z: Array) -> np.float32:
    """Set both rows of z to Σ v_f y_f, and return Σ v_f²."""
    indptr, columns, values, y = features
    first, last = np.uint64(indptr[u]), np.uint64(indptr[u + 1])
    end = y.shape[1] - LANES
    for c in range(0, y.shape[1], 4 * LANES):  # four sums at a time, so that a row is fetched once and none waits
        places = c, min(c + LANES, end), min(c + 2 * LANES, end), min(c + 3 * LANES, end)
        sums = splat(0), splat(0), splat(0), splat(0)
        for f in range(first, last):
            value, row = splat(values[f]), np.uint32(columns[f])
            sums = (
                sums[0] + value * load(y, row, places[0]),
                sums[1] + value * load(y, row, places[1]),
                sums[2] + value * load(y, row, places[2]),
                sums[3] + value * load(y, row, places[3]),
            )
        for k in range(4):
            store(z, 0, places[k], sums[k])
            store(z, 1, places[k], sums[k])
    norm = np.float32(0)
    for f in range(first, last):
        norm += values[f] * values[f]
    return norm


@inlined
def _share_out(features: tuple[Array, Array, Array, Array], u: int, z: Array, norm: np.float32, decay: Any) -> None:
    """Move each y_f by its share of the way that their sum went, from z[1] to z[0]."""
    indptr, columns, values, y = features
    mix(z, 0, np.float32(1) / norm, z, 1, -decay / norm)
    for f in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
        mix(y, np.uint32(columns[f]), decay, z, 0, values[f])


@inlined
def _prefetch_runs(offsets: Array, second: int, third: int, arrays: tuple[Array, ...]) -> None:
    """The start of the second user's run in each of two or three arrays, and the offset of the third's."""
    prefetch(offsets, third)
    for n in range(offsets[second], min(offsets[second + 1], offsets[second] + _CELLS_AHEAD), LANES):
        prefetch(arrays[0], n)
        prefetch(arrays[1], n)
        prefetch(arrays[-1], n)


@kernel
def sgd_pass(
    users: Array,
    offsets: Array,
    ratings: tuple[Array, Array, Array],
    parameters: tuple[Array, Array, Array, Array],
    features: tuple[Array, Array, Array, Array] | None,
    times: tuple[Array, Array, Array, Array, Array, Array] | None,
    rates: Array,
    keeps: Array,
) -> float:
    """Visit those users' ratings once, and return the weighted squared error met on the way.

    r̂ = b_u + b_i + q_i·(p_u + z_u), where z_u = Σ_f v_f y_f sums the user's `features`. With `times`, a dated
    rating adds dev (α_u + q_i·a_u) and its two period biases. Either may be None, and is then compiled away.
    Each rating moves every parameter θ by γ (c e ∂r̂/∂θ − λ θ); `rates` and `keeps` hold γ and 1 − γλ for
    the factors, the biases, y, the drifts (α and a), the day biases and the bin biases.

    All of a user's y_f move along the same q_i, so the loop moves only z_u, and shares its movement out
    afterwards: the same result, without the cost of |N(u)|².
    """
    items, targets, confidence = ratings
    p, q, user_bias, item_bias = parameters
    rate, bias_rate, y_rate, drift_rate, day_rate, bin_rate = rates
    keep, keep_bias, keep_y, keep_drift, keep_day, keep_bin = keeps
    if times is not None:
        dev, days, bins, alpha, a, period_bias = times
    width, one = p.shape[1], np.uint64(1)
    z = np.zeros((2, width), np.float32)  # the running sum, and the sum before this user's ratings
    norm, loss = np.float32(0), 0.0
    for turn, u in enumerate(users):
        # Users come in random order, so the processor cannot foresee where the next ones' data lies.
        second, third = users[min(turn + 1, len(users) - 1)], users[min(turn + 2, len(users) - 1)]
        _prefetch_runs(offsets, second, third, ratings)
        if features is not None:
            _prefetch_runs(features[0], second, third, features[1:3])
        prefetch(user_bias, second)
        for c in range(0, width, LANES):
            prefetch(p, second * width + c)

        start, stop = np.uint64(offsets[u]), np.uint64(offsets[u + 1])
        if start == stop:
            continue
        if features is not None:
            norm = _sum_features(features, u, z)
        carried = splat(0)
        for c in range(0, width, LANES):
            taste = load(p, u, c) + load(z, 0, c)
            if times is not None:
                taste += splat(dev[start]) * load(a, u, c)
            carried += taste * load(q, items[start], c)
        product, bias = total(carried), user_bias[u]

        for n in range(start, stop):
            coming = min(n + one, stop - one)
            i, j, later = items[n], items[coming], np.int64(items[min(n + np.uint64(_ITEMS_AHEAD), stop - one)])
            error = targets[n] - bias - item_bias[i] - product
            if times is not None and days[n] >= 0:
                error -= dev[n] * alpha[u] + period_bias[days[n]] + period_bias[bins[n]]
            pull = confidence[n] * error
            loss += pull * error
            bias = keep_bias * bias + bias_rate * pull
            item_bias[i] = keep_bias * item_bias[i] + bias_rate * pull
            reach = rate + y_rate * norm
            if times is not None:
                reach += drift_rate * dev[n] * dev[coming]
                alpha[u] = keep_drift * alpha[u] + drift_rate * dev[n] * pull
                if days[n] >= 0:
                    period_bias[days[n]] = keep_day * period_bias[days[n]] + day_rate * pull
                    period_bias[bins[n]] = keep_bin * period_bias[bins[n]] + bin_rate * pull

            # The user's vector becomes `kept` + reach · pull · q_i. Taking the next rating's product in those two
            # parts lets the processor work on it before this rating's error is known.
            step, carried, overlap = splat(rate * pull), splat(0), splat(0)
            for c in range(0, width, LANES):
                taste, item, next_item = load(p, u, c), load(q, i, c), load(q, j, c)
                prefetch(q, later * width + c)
                kept = splat(keep) * taste
                store(p, u, c, kept + step * item)
                if features is not None:
                    taste += load(z, 0, c)
                    implied = splat(keep_y) * load(z, 0, c)
                    kept += implied
                    store(z, 0, c, implied + splat(y_rate * norm * pull) * item)
                if times is not None:
                    taste += splat(dev[n]) * load(a, u, c)
                    slope = splat(keep_drift) * load(a, u, c)
                    kept += splat(dev[coming]) * slope
                    store(a, u, c, slope + splat(drift_rate * dev[n] * pull) * item)
                store(q, i, c, splat(keep) * item + step * taste)
                carried += kept * next_item
                overlap += item * next_item
            product = total(carried) + reach * pull * total(overlap)
        user_bias[u] = bias

        if features is not None and norm > 0:
            _share_out(features, u, z, norm, np.float32(np.exp((stop - start) * np.log(np.float64(keep_y)))))
    return loss
