"""Gibbs draws for a regression of factor rows on sparse features."""

import numpy as np

from app.kernels.compiler import Array, kernel
from app.kernels.simd import LANES, load, splat, store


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
        for c in range(0, errors.shape[1], LANES):
            height, pull = np.float32(shrinkage), splat(0)
            for n in range(first, last):
                x = strengths[np.uint32(rows[n])]
                height += x * x
                pull += splat(x) * load(errors, rows[n], c)
            old = load(coefficients, feature, c)
            step = (pull - splat(shrinkage) * old) * splat(1 / height) + load(noise, feature, c) * splat(height**-0.5)
            store(coefficients, feature, c, old + step)
            for n in range(first, last):
                store(errors, rows[n], c, load(errors, rows[n], c) - splat(strengths[np.uint32(rows[n])]) * step)
