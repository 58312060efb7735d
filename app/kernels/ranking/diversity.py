"""Maximal marginal relevance (Carbonell and Goldstein 1998)."""

import numpy as np

from app.kernels.support.compiler import Array, kernel

_CATEGORY_SHARE = 0.7  # of the likeness of two items that both have categories


@kernel
def spread_out(
    items: Array, relevance: Array, tastes: Array, categories: tuple[Array, Array], diversity: float, wanted: int
) -> Array:
    """The places of `wanted` items, each maximising (1 − d) · relevance − d · its greatest likeness to one before.

    Likeness is the cosine of the rows of `tastes`, mixed with that of the sets of categories.
    """
    spans, codes = categories
    size, width = tastes.shape
    norms, closest = np.empty(size, np.float32), np.zeros(size, np.float32)
    for n in range(size):
        total = np.float32(1e-20)
        for c in range(width):
            total += tastes[n, c] * tastes[n, c]
        norms[n] = 1 / np.sqrt(total)
    order = np.zeros(wanted, np.int64)
    for pick in range(1, wanted):
        last = order[pick - 1]
        closest[last] = np.inf
        first, stop = np.int64(spans[items[last], 0]), np.int64(spans[items[last], 1])
        highest = -np.inf
        for n in range(size):
            if closest[n] == np.inf:
                continue
            product = np.float32(0)
            for c in range(width):
                product += tastes[n, c] * tastes[last, c]
            likeness = max(product * norms[n] * norms[last], np.float32(0))
            own, own_stop = np.int64(spans[items[n], 0]), np.int64(spans[items[n], 1])
            if own_stop > own and stop > first:
                shared = 0
                for a in range(own, own_stop):
                    for b in range(first, stop):
                        shared += codes[a] == codes[b]
                overlap = np.float32(shared) / np.sqrt(np.float32((own_stop - own) * (stop - first)))
                likeness += np.float32(_CATEGORY_SHARE) * (overlap - likeness)
            closest[n] = max(closest[n], likeness)
            value = (1 - diversity) * relevance[n] - diversity * closest[n]
            if value > highest:
                highest, order[pick] = value, n
    return order
