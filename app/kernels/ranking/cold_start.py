"""Scores for items and users that have no history, borrowed from those described like them."""

import numpy as np

from app.kernels.ranking.terms import inverse_norm
from app.kernels.support.compiler import Array, kernel

_MAX_HOLDERS = 400  # of one term that are looked at: a term that common tells little apart


@kernel
def nearest_rows(anchors: Array, probes: Array, terms: Array, squares: Array, wanted: int) -> tuple[Array, Array]:
    """For each span in `probes`, the places of the `wanted` most alike in `anchors`, and their cosines (0: none)."""
    firsts = np.zeros(len(squares) + 1, np.int32)
    for a in range(len(anchors)):
        for n in range(anchors[a, 0], anchors[a, 1]):
            firsts[terms[n] + 1] += 1
    for term in range(len(squares)):
        firsts[term + 1] = firsts[term] + min(firsts[term + 1], _MAX_HOLDERS)
    holders, counts = np.empty(firsts[-1], np.int32), np.zeros(len(squares), np.int32)
    norms = np.empty(len(anchors), np.float32)
    for a in range(len(anchors)):
        norms[a] = inverse_norm(anchors, terms, squares, a)
        for n in range(anchors[a, 0], anchors[a, 1]):
            if counts[terms[n]] < _MAX_HOLDERS:
                holders[firsts[terms[n]] + counts[terms[n]]] = a
                counts[terms[n]] += 1

    places, found = np.zeros((len(probes), wanted), np.int32), np.zeros((len(probes), wanted), np.float32)
    products = np.zeros(len(anchors), np.float32)
    for p in range(len(probes)):
        own = inverse_norm(probes, terms, squares, p)
        for n in range(probes[p, 0], probes[p, 1]):
            for m in range(firsts[terms[n]], firsts[terms[n] + 1]):
                products[holders[m]] += squares[terms[n]]
        for n in range(probes[p, 0], probes[p, 1]):
            for m in range(firsts[terms[n]], firsts[terms[n] + 1]):
                a = holders[m]
                cosine, products[a] = products[a] * norms[a] * own, 0
                k = wanted
                while k and cosine > found[p, k - 1]:
                    k -= 1
                    if k + 1 < wanted:
                        places[p, k + 1], found[p, k + 1] = places[p, k], found[p, k]
                    places[p, k], found[p, k] = a, cosine
    return places, found


@kernel
def borrowed_scores(
    scores: Array, trusted: Array, size: int, typical: Array, items: Array, lenders: Array, shares: Array
) -> Array:
    """The trusted scores, −∞ for the others, and b + Σ_k shares[n, k] · (scores[lenders[n, k]] − b) for items[n].

    b is the mean score of the `typical` items. An untrusted item none of whose lenders has a score stays at −∞.
    """
    lowest = np.float32(-np.inf)
    result = np.empty(size, np.float32)
    for i in range(len(scores)):
        result[i] = scores[i] if trusted[i] else lowest
    for i in range(len(scores), size):
        result[i] = lowest
    base = np.float32(0)
    for item in typical:
        if scores[item] > lowest:
            base += scores[item] / np.float32(len(typical))
    for n in range(len(items)):
        total, lent = base, False
        for k in range(lenders.shape[1]):
            score = scores[np.uint32(lenders[n, k])]
            if score > lowest and shares[n, k] > 0:
                total, lent = total + shares[n, k] * (score - base), True
        if lent and not result[items[n]] > lowest:
            result[items[n]] = total
    return result


@kernel
def add_likes(rows: tuple[Array, Array, Array], liked_from: float, users: Array, weights: Array, likes: Array) -> None:
    """likes[i] += weights[k] for each item i to which users[k] gave at least `liked_from`."""
    indptr, columns, values = rows
    bar = np.float32(liked_from)
    for k in range(len(users)):
        for n in range(np.uint64(indptr[users[k]]), np.uint64(indptr[users[k] + 1])):
            likes[np.uint32(columns[n])] += weights[k] * np.float32(values[n] >= bar)
