"""The row solver behind alternating least squares, Gibbs sampling and fold-in."""

import numpy as np

from app.kernels.compiler import Array, inlined, kernel
from app.kernels.simd import LANES, dot, load, mix, splat, store

_CHUNK = 64  # observations gathered at a time: they stay in the first-level cache
_RIGHT_OF = np.triu(np.ones((LANES, LANES), np.float32), 1)


@inlined
def _add_products(normal: Array, size: int, weighted: Array, plain: Array, count: int) -> None:
    """normal += weightedᵀ plain over the upper triangle, eight rows at a time so that sums stay in registers."""
    for r in range(0, size, 8):
        for c in range(r // LANES * LANES, normal.shape[1], LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0)
            for n in range(count):
                x = load(plain, n, c)
                m, k = np.uint64(n), np.uint64(r)
                s0 += splat(weighted[m, k]) * x
                s1 += splat(weighted[m, k + np.uint64(1)]) * x
                s2 += splat(weighted[m, k + np.uint64(2)]) * x
                s3 += splat(weighted[m, k + np.uint64(3)]) * x
                s4 += splat(weighted[m, k + np.uint64(4)]) * x
                s5 += splat(weighted[m, k + np.uint64(5)]) * x
                s6 += splat(weighted[m, k + np.uint64(6)]) * x
                s7 += splat(weighted[m, k + np.uint64(7)]) * x
            sums = (s0, s1, s2, s3, s4, s5, s6, s7)
            for j in range(8):
                store(normal, r + j, c, load(normal, r + j, c) + sums[j])


@inlined
def _factorise(normal: Array, size: int, inverse: Array) -> None:
    """Cholesky in place: leaves U's strict upper triangle, and the inverse of its diagonal in `inverse`."""
    for j in range(size):
        block = j // LANES * LANES
        k = np.uint64(j)
        floor = np.float32(1e-6) * normal[k, k] + np.float32(1e-20)  # rounding must not make a pivot negative
        for c in range(block, normal.shape[1], LANES):
            even, odd = load(normal, j, c), splat(0)
            for i in range(0, j - 1, 2):
                even -= splat(normal[np.uint64(i), k]) * load(normal, i, c)
                odd -= splat(normal[np.uint64(i + 1), k]) * load(normal, i + 1, c)
            if j % 2:
                even -= splat(normal[np.uint64(j - 1), k]) * load(normal, j - 1, c)
            store(normal, j, c, even + odd)
        inverse[k] = np.float32(1) / np.sqrt(max(normal[k, k], floor))
        store(normal, j, block, load(normal, j, block) * load(_RIGHT_OF, j - block, 0))
        for c in range(0, normal.shape[1], LANES):
            store(normal, j, c, load(normal, j, c) * splat(inverse[k]) if c >= block else splat(0))


@kernel
def solve_rows(
    start: int,
    stop: int,
    observations: tuple[Array, Array, Array, Array],
    factors: Array,
    precision: Array,
    ridge: Array,
    noise: Array,
    rows: Array,
) -> None:
    """For each row u from `start` to `stop`, replace rows[u] by A⁻¹ b, where

        A = precision + ridge[u] I + Σ_n w_n x_n x_nᵀ,    b = rows[u] + Σ_n t_n x_n,

    and x_n is the row of `factors` that u's observation n names. Given standard normal `noise` (else pass an
    empty matrix), the result is a draw from N(A⁻¹ b, A⁻¹). `precision` is padded; its height is the number of factors.
    """
    indptr, columns, weights, targets = observations
    size, width = precision.shape
    normal = np.zeros((width, width), np.float32)
    plain = np.empty((_CHUNK, width), np.float32)
    weighted = np.empty((_CHUNK, width), np.float32)
    inverse = np.empty(width, np.float32)
    one = np.float32(1)
    for u in range(start, stop):
        for j in range(width):
            for c in range(0, width, LANES):
                store(normal, j, c, load(precision, j, c) if j < size else splat(0))
            normal[j, j] += ridge[u]
        for first in range(indptr[u], indptr[u + 1], _CHUNK):
            count = min(_CHUNK, indptr[u + 1] - first)
            for c in range(0, width, LANES):
                right = load(rows, u, c)
                for n in range(count):
                    at = np.uint64(first + n)
                    x = load(factors, columns[at], c)
                    store(plain, n, c, x)
                    store(weighted, n, c, x * splat(weights[at]))
                    right += x * splat(targets[at])
                store(rows, u, c, right)
            _add_products(normal, size, weighted, plain, count)

        _factorise(normal, size, inverse)
        for j in range(size):
            mix(rows, u, one, normal, j, -rows[u, j] * inverse[j])
        for j in range(size):
            rows[u, j] = rows[u, j] * inverse[j] + (noise[u, j] if len(noise) else np.float32(0))
        for j in range(size - 1, -1, -1):
            rows[u, j] = (rows[u, j] - dot(normal, j, rows, u)) * inverse[j]
