"""A few steps towards the solutions of `least_squares`, for sweeps that later ones will redo anyway.

A step costs the number of factors for each observation, where the exact solution costs its square (Takács et al. 2011).
"""

from typing import Any

import numpy as np

from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import LANES, aligned, dot, load, load_one, mix, splat, store, total

STEPS = 3
_SOLUTION, _RESIDUAL, _DIRECTION, _PRODUCT = range(4)


@inlined
def _multiply(work: Array, line: int, u: int, observations: Any, factors: Array, prior: Any, whole: bool) -> Any:
    """work[_PRODUCT] = A v − share · Σ t x for v = work[line], with a share of 1 for the solution and otherwise 0.

    Returns v times that product, which is all that the last step needs: unless `whole`, the product is left unfinished.
    """
    (indptr, columns, weights, targets), (precision, ridge) = observations, prior
    share = np.float32(line == _SOLUTION)
    for c in range(0, work.shape[1], LANES):
        even, odd = splat(ridge[u]) * load(work, line, c), splat(0)
        for j in range(0, len(precision) - 1, 2):
            even += load_one(work, line, j) * load(precision, j, c)
            odd += load_one(work, line, j + 1) * load(precision, j + 1, c)
        if len(precision) % 2:
            even += load_one(work, line, len(precision) - 1) * load(precision, len(precision) - 1, c)
        store(work, _PRODUCT, c, even + odd)
    stop, rest = indptr[u + 1], np.float32(0)
    for first in range(indptr[u], stop, 4):  # four at a time, so that their sums overlap; the last may repeat
        n0, n1, n2, n3 = (
            np.uint64(first),
            np.uint64(min(first + 1, stop - 1)),
            np.uint64(min(first + 2, stop - 1)),
            np.uint64(min(first + 3, stop - 1)),
        )
        i0, i1, i2, i3 = columns[n0], columns[n1], columns[n2], columns[n3]
        s0 = s1 = s2 = s3 = splat(0)
        for c in range(0, work.shape[1], LANES):
            v = load(work, line, c)
            s0, s1 = s0 + v * load(factors, i0, c), s1 + v * load(factors, i1, c)
            s2, s3 = s2 + v * load(factors, i2, c), s3 + v * load(factors, i3, c)
        d0, d1, d2, d3 = total(s0), total(s1), total(s2), total(s3)
        e0 = weights[n0] * d0 - share * targets[n0]
        e1 = (weights[n1] * d1 - share * targets[n1]) * np.float32(n1 > n0)
        e2 = (weights[n2] * d2 - share * targets[n2]) * np.float32(n2 > n1)
        e3 = (weights[n3] * d3 - share * targets[n3]) * np.float32(n3 > n2)
        if not whole:
            rest += e0 * d0 + e1 * d1 + e2 * d2 + e3 * d3
            continue
        for c in range(0, work.shape[1], LANES):
            near = splat(e0) * load(factors, i0, c) + splat(e1) * load(factors, i1, c)
            far = splat(e2) * load(factors, i2, c) + splat(e3) * load(factors, i3, c)
            store(work, _PRODUCT, c, load(work, _PRODUCT, c) + (near + far))
    return dot(work, line, work, _PRODUCT) + rest


@kernel
def refine_rows(
    start: int,
    stop: int,
    observations: tuple[Array, Array, Array, Array],
    factors: Array,
    precision: Array,
    ridge: Array,
    guesses: Array,
    rows: Array,
) -> None:
    """As `solve_rows` without noise, but rows[u] ends only STEPS steps on from guesses[u]."""
    work, prior = aligned(4, rows.shape[1]), (precision, ridge)
    for u in range(start, stop):
        mix(work, _SOLUTION, 0, guesses, u, 1)
        _multiply(work, _SOLUTION, u, observations, factors, prior, True)
        mix(work, _RESIDUAL, 0, rows, u, 1)
        mix(work, _RESIDUAL, 1, work, _PRODUCT, -1)
        keep, left = np.float32(0), dot(work, _RESIDUAL, work, _RESIDUAL)
        for step in range(STEPS):
            mix(work, _DIRECTION, keep, work, _RESIDUAL, 1)
            curvature = _multiply(work, _DIRECTION, u, observations, factors, prior, step < STEPS - 1)
            if not (left > 1e-20 and 0 < curvature < np.inf):
                break
            mix(work, _SOLUTION, 1, work, _DIRECTION, left / curvature)
            mix(work, _RESIDUAL, 1, work, _PRODUCT, -left / curvature)
            before, left = left, dot(work, _RESIDUAL, work, _RESIDUAL)
            keep = left / before
        mix(rows, u, 0, work, _SOLUTION, 1)
