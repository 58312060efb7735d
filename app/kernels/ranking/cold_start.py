"""Scores for items and users with little or no history, from those described like them."""

import numpy as np

from app.kernels.ranking.selection import highest
from app.kernels.support.compiler import Array, kernel
from app.kernels.support.simd import dot, mix, prefetch

LENDERS = 8


@kernel
def by_anchor(neighbors: Array, likeness: Array, n_anchors: int) -> tuple[Array, Array, Array]:
    """Transpose a table of each row's neighbours: for each anchor, the rows that list it, and how alike they are."""
    indptr = np.zeros(n_anchors + 2, np.int64)
    for row in range(len(neighbors)):
        for k in range(neighbors.shape[1]):
            indptr[neighbors[row, k] + 2] += likeness[row, k] > 0
    for anchor in range(n_anchors):
        indptr[anchor + 2] += indptr[anchor + 1]
    rows, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for row in range(len(neighbors)):
        for k in range(neighbors.shape[1]):
            if likeness[row, k] > 0:
                at = indptr[neighbors[row, k] + 1]
                rows[at], values[at], indptr[neighbors[row, k] + 1] = row, likeness[row, k], at + 1
    return indptr[:-1], rows, values


@kernel
def appeals(
    liked: Array, anchor_of: Array, tastes: Array, table: tuple[Array, Array, Array], scales: Array, factors: Array
) -> Array:
    """For each row j, Σ_i (scales[j] · table[i, j]² + tastes[i] · factors[j]) / √n over the n anchors i in `liked`."""
    indptr, rows, likeness = table
    found, taste, count = np.zeros(len(factors), np.float32), np.zeros((1, tastes.shape[1]), np.float32), 0
    anchors = np.empty(len(liked), np.int32)
    for item in liked:
        anchors[count] = anchor_of[item] if item < len(anchor_of) else -1
        count += anchors[count] >= 0
    for anchor in anchors[:count]:
        prefetch(rows, indptr[anchor])
        prefetch(likeness, indptr[anchor])
        mix(taste, 0, np.float32(1), tastes, anchor, np.float32(1))
    for anchor in anchors[:count]:
        for n in range(np.uint64(indptr[anchor]), np.uint64(indptr[anchor + 1])):
            found[np.uint32(rows[n])] += likeness[n] * likeness[n]
    scale = np.float32(1 / np.sqrt(max(count, 1)))
    for row in range(len(found)):
        found[row] = scale * (scales[row] * found[row] + dot(taste, 0, factors, row))
    return found


@kernel
def placed_scores(
    scores: Array,
    users: Array,
    own_placing: bool,
    typical: Array,
    placed: tuple[Array, Array, Array, Array],
    appeal: Array,
) -> tuple[Array, float]:
    """Return the model's scores with those of the placed items put in, and b, the mean score of the `typical` items.

    `placed` has the items, and for each its lenders, their shares and its prior's weight. With t the best score,
    u = appeal + Σ_k share_k · (scores[lender_k] − b) / (t − b), and the prior is b + (t − b) · u / √(1 + u²).
    An item with no `users` gets the prior, and any other moves up towards it by that weight. With `own_placing`, the
    model's scores all stand. Without it, an item that has no users and is not placed gets −∞.
    """
    items, lenders, shares, weights = placed
    lowest = np.float32(-np.inf)
    result = np.empty(max(len(scores), items[-1] + 1 if len(items) else 0), np.float32)
    result[len(scores) :] = lowest
    for i in range(len(scores)):
        result[i] = scores[i] if own_placing | (users[i] > 0) else lowest
    base, top = np.float32(0), highest(result)
    for item in typical:
        if scores[item] > lowest:
            base += scores[item] / np.float32(len(typical))
    span = top - base
    if not span > 0:
        return result, float(base)
    for n in range(len(items)):
        lent = np.float32(0)
        for k in range(LENDERS):
            score = scores[np.uint32(lenders[n, k])]
            lent += shares[n, k] * (score - base) if score > lowest else np.float32(0)
        u, own = appeal[n] + lent / span, result[items[n]]
        prior = base + span * u / np.sqrt(np.float32(1) + u * u)
        if own > lowest:
            result[items[n]] = own if own_placing else own + weights[n] * max(prior - own, np.float32(0))
        elif u != 0:
            result[items[n]] = base + weights[n] * (prior - base)
    return result, float(base)


@kernel
def blend_likeness(by_use: Array, users: Array, item: int, enough: int, others: Array, described: Array) -> Array:
    """Return w · by_use[j] + (1 − w) · described, where w = min(users[item], users[j], enough) / enough.

    `described` has a value for each of the distinct `others`. An item with no users and no such value gets −∞.
    """
    size, own, lowest = len(by_use), min(users[item], enough), np.float32(-np.inf)
    for other in others:
        size = max(size, other + 1)
    result = np.full(size, lowest, np.float32)
    for j in range(len(by_use)):
        result[j] = by_use[j] * (np.float32(min(users[j], own)) / np.float32(enough)) if users[j] else lowest
    for n in range(len(others)):
        j = others[n]
        doubt = 1 - (min(users[j], own) if j < len(users) else 0) / enough
        if doubt * described[n] > 0:
            result[j] = doubt * described[n] + (result[j] if result[j] > lowest else 0)
    return result


@kernel
def add_likes(rows: tuple[Array, Array, Array], liked_from: float, users: Array, weights: Array, likes: Array) -> None:
    """likes[i] += weights[k] for each item i to which users[k] gave at least `liked_from`."""
    indptr, columns, values = rows
    bar = np.float32(liked_from)
    for k in range(len(users)):
        for n in range(np.uint64(indptr[users[k]]), np.uint64(indptr[users[k] + 1])):
            likes[np.uint32(columns[n])] += weights[k] * np.float32(values[n] >= bar)
