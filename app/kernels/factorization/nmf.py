"""Multiplicative updates for non-negative factorisation over the observed cells."""

import numpy as np

from app.kernels.support.compiler import Array, kernel
from app.kernels.support.simd import LANES, dot, load, splat, store

_CHUNK = 256  # observations at a time: their factors stay in the first-level cache between the two loops


@kernel
def multiply_rows(
    start: int,
    stop: int,
    observations: tuple[Array, Array, Array, Array],
    factors: Array,
    size: int,
    penalty: float,
    mean: float,
    rows: Array,
) -> None:
    """p ← p ∘ (Σ c r x + λ m) / (Σ c (p·x) x + λ p) for each row p, over its observations' factors x.

    Top and bottom are the negative and positive parts of the gradient of Σ c (r − p·x)² + λ ‖p − m‖².
    """
    indptr, columns, weights, targets = observations
    parts, fitted = np.empty((2, rows.shape[1]), np.float32), np.empty(_CHUNK, np.float32)
    for u in range(start, stop):
        for c in range(0, rows.shape[1], LANES):
            store(parts, 0, c, splat(penalty * mean))
            store(parts, 1, c, splat(penalty) * load(rows, u, c))
        for first in range(indptr[u], indptr[u + 1], _CHUNK):
            span = range(np.uint64(first), np.uint64(min(first + _CHUNK, indptr[u + 1])))
            for n in span:
                fitted[n - np.uint64(first)] = weights[n] * dot(rows, u, factors, columns[n])
            for c in range(0, rows.shape[1], LANES):
                top, bottom = load(parts, 0, c), load(parts, 1, c)
                for n in span:
                    x = load(factors, np.uint32(columns[n]), c)
                    top += splat(weights[n] * targets[n]) * x
                    bottom += splat(fitted[n - np.uint64(first)]) * x
                store(parts, 0, c, top)
                store(parts, 1, c, bottom)
        for k in range(size):
            rows[u, k] *= parts[0, k] / max(parts[1, k], np.float32(1e-20))
