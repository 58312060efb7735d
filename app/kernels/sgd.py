"""Stochastic gradient descent for biased matrix factorisation and SVD++."""

import numpy as np

from app.kernels.compiler import Array, kernel
from app.kernels.simd import LANES, dot, load, mix, splat, store, total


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


@kernel
def sgd_pass(
    users: Array,
    offsets: Array,
    ratings: tuple[Array, Array, Array],
    parameters: tuple[Array, Array, Array, Array],
    features: tuple[Array, Array, Array],
    y: Array,
    rates: Array,
) -> float:
    """Visit those users' ratings once, and return the weighted squared error met on the way.

    r̂ = b_u + b_i + q_i·(p_u + z_u), where z_u = Σ_f v_f y_f sums the user's features. Each rating moves
    every parameter θ by γ (c e ∂r̂/∂θ − λ θ). All of a user's y_f move along the same q_i, so the loop moves
    only z_u, and shares its movement out afterwards: the same result, without the cost of |N(u)|².
    """
    items, targets, confidence = ratings
    p, q, user_bias, item_bias = parameters
    feature_indptr, feature_columns, feature_values = features
    rate, bias_rate, y_rate, penalty, bias_penalty, y_penalty = rates
    one = np.float32(1)
    keep, keep_bias, keep_y = one - rate * penalty, one - bias_rate * bias_penalty, one - y_rate * y_penalty
    width = p.shape[1]
    z = np.zeros((2, width), np.float32)  # the running sum, and the sum before this user's ratings
    loss = 0.0
    for u in users:
        start, stop = offsets[u], offsets[u + 1]
        if start == stop:
            continue
        first, last = feature_indptr[u], feature_indptr[u + 1]
        norm = np.float32(0)
        for f in range(first, last):
            norm += feature_values[f] * feature_values[f]
        for c in range(0, width, LANES):
            summed = splat(0)
            for f in range(first, last):
                summed += splat(feature_values[f]) * load(y, feature_columns[f], c)
            store(z, 0, c, summed)
            store(z, 1, c, summed)

        bias = user_bias[u]
        for n in range(np.uint64(start), np.uint64(stop)):
            i = items[n]
            if first == last:
                product = dot(p, u, q, i)
            else:
                products = splat(0)
                for c in range(0, width, LANES):
                    products += (load(p, u, c) + load(z, 0, c)) * load(q, i, c)
                product = total(products)
            error = targets[n] - bias - item_bias[i] - product
            pull = confidence[n] * error
            loss += pull * error
            bias = keep_bias * bias + bias_rate * pull
            item_bias[i] = keep_bias * item_bias[i] + bias_rate * pull
            step = splat(rate * pull)
            for c in range(0, width, LANES):
                taste, item = load(p, u, c), load(q, i, c)
                store(p, u, c, splat(keep) * taste + step * item)
                if first != last:
                    implied = load(z, 0, c)
                    store(z, 0, c, splat(keep_y) * implied + splat(y_rate * norm * pull) * item)
                    taste += implied
                store(q, i, c, splat(keep) * item + step * taste)
        user_bias[u] = bias

        if first != last:
            decay = np.float32(np.exp((stop - start) * np.log(np.float64(keep_y))))
            mix(z, 0, one / norm, z, 1, -decay / norm)
            for f in range(first, last):
                mix(y, feature_columns[f], decay, z, 0, feature_values[f])
    return loss
