"""The sums behind prediction intervals."""

import numpy as np

from app.kernels.support.compiler import Array, kernel


@kernel
def row_scatter(ratings: tuple[Array, Array, Array], item_bias: Array) -> Array:
    """Σ (e − ē)² for each row, where e = r − item_bias."""
    indptr, columns, values = ratings
    scatter = np.zeros(len(indptr) - 1)
    for u in range(len(scatter)):
        total = squares = 0.0
        for n in range(indptr[u], indptr[u + 1]):
            e = np.float64(values[n] - item_bias[columns[n]])
            total += e
            squares += e * e
        scatter[u] = max(squares - total * total / max(indptr[u + 1] - indptr[u], 1), 0.0)
    return scatter


@kernel
def bounds(
    ratings: Array, users: Array, items: Array, user_widths: Array, item_widths: Array, terms: tuple[float, ...]
) -> Array:
    """Rows r, r − w and r + w, all within the scale; w = factor · exp(slope · (r − centre)) · w_u · w_i."""
    factor, slope, centre, low, high = terms
    found = np.empty((3, len(ratings)), np.float32)
    for n in range(len(ratings)):
        r = min(max(np.float64(ratings[n]), low), high)
        w = factor * np.exp(slope * (r - centre)) * user_widths[users[n]] * item_widths[items[n]]
        found[0, n], found[1, n], found[2, n] = r, max(r - w, low), min(r + w, high)
    return found
