"""A regression of factor rows on sparse features."""

import numpy as np

from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import LANES, load, mix, splat, store


@kernel
def redraw_coefficients(
    holders: tuple[Array, Array], strengths: Array, shrinkage: float, noise: Array, coefficients: Array, errors: Array
) -> None:
    """Redraw each feature's coefficients y in turn, and keep errors[u] = p_u − Σ x_u y up to date.

    `holders` lists each feature's rows u, which hold it with x_u = strengths[u]. With h = shrinkage + Σ x_u²,
    the draw is Σ x_u (errors[u] + x_u y) / h + noise / √h.
    """
    indptr, rows = holders
    for feature in range(len(coefficients)):
        first, last = np.uint64(indptr[feature]), np.uint64(indptr[feature + 1])
        for c in range(0, errors.shape[1], 2 * LANES):
            beside = min(c + LANES, errors.shape[1] - LANES)  # two vectors in one pass; an odd last one is done twice
            height, left, right = np.float32(shrinkage), splat(0), splat(0)
            for n in range(first, last):
                x = strengths[np.uint32(rows[n])]
                height += x * x
                left += splat(x) * load(errors, rows[n], c)
                right += splat(x) * load(errors, rows[n], beside)
            near, far = load(coefficients, feature, c), load(coefficients, feature, beside)
            share, spread = splat(1 / height), splat(height**-0.5)
            left = (left - splat(shrinkage) * near) * share + load(noise, feature, c) * spread
            right = (right - splat(shrinkage) * far) * share + load(noise, feature, beside) * spread
            store(coefficients, feature, c, near + left)
            store(coefficients, feature, beside, far + right)
            for n in range(first, last):
                strength = splat(strengths[np.uint32(rows[n])])
                near, far = load(errors, rows[n], c), load(errors, rows[n], beside)
                store(errors, rows[n], c, near - strength * left)
                store(errors, rows[n], beside, far - strength * right)


@inlined
def _add_rows(sums: Array, row: int, names: Array, source: Array, first: int, strength: float) -> None:
    for c in range(0, sums.shape[1], LANES):
        summed = splat(0)
        for name in names:
            summed += load(source, first + name, c)
        store(sums, row, c, load(sums, row, c) + splat(strength) * summed)


@kernel
def pattern_product(indptr: Array, columns: Array, source: Array) -> Array:
    """For each row of a sparse pattern, the sum of the rows of `source` that it names."""
    sums = np.zeros((len(indptr) - 1, source.shape[1]), np.float32)
    for row in range(len(sums)):
        _add_rows(sums, row, columns[indptr[row] : indptr[row + 1]], source, 0, 1.0)
    return sums


@kernel
def regressed_means(
    partners: tuple[Array, Array, int],
    attributes: tuple[Array, Array],
    rated: Array,
    coefficients: Array,
    seen: tuple[float, float, float, float],
    typical: Array,
) -> Array:
    """|N|^−½ Σ_{j∈N} y_j + Σ_{a∈A} y_a + y₀ + log(1 + n) y₁ + (1 + n)^−½ y₂ for each row, with n ratings.

    `coefficients` stacks the y in that order; `partners` ends with the number of possible j, and `rated` is an
    indptr. |N| and n are held within `seen`, the lowest and highest of each. A row with fewer partners than the
    lowest gets only that share of all but its attributes' terms, and the rest from the one row of `typical`.
    """
    means = np.zeros((len(rated) - 1, coefficients.shape[1]), np.float32)
    min_partners, max_partners, min_ratings, max_ratings = seen
    for row in range(len(means)):
        own = partners[1][partners[0][row] : partners[0][row + 1]]
        padded_count = max(len(own), min_partners)
        _add_rows(means, row, own, coefficients, 0, min(padded_count, max_partners) ** 0.5 / padded_count)
        held = attributes[1][attributes[0][row] : attributes[0][row + 1]]
        _add_rows(means, row, held, coefficients, partners[2], 1.0)
        share = len(own) / padded_count
        count = 1.0 + min(max(rated[row + 1] - rated[row], min_ratings), max_ratings)
        for term, strength in enumerate((1.0, np.log(count), count**-0.5)):
            mix(means, row, 1, coefficients, len(coefficients) - 3 + term, share * strength)
        mix(means, row, 1, typical, 0, 1 - share)
    return means
