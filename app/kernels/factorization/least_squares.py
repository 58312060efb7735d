"""The row solver behind alternating least squares, Gibbs sampling and fold-in.

Normal matrices are stacked in one array, and `top` is the first line of the one at hand. Only upper triangles count.
"""

from typing import Any

import numpy as np

from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import LANES, aligned, dot, load, load_one, mix, splat, store

_CHUNK = 48  # observations gathered at a time: they stay in the first-level cache
_PANEL = 8  # lines whose sums are held in registers together
_LANE = np.eye(LANES, dtype=np.float32)
_RIGHT_OF = np.triu(np.ones((LANES, LANES), np.float32), 1)


@inlined
def _add_multiples(sums: Any, left: Array, n: int, r: int, x: Any) -> Any:
    """sums[j] + left[n, r + j] · x"""
    return (
        sums[0] + load_one(left, n, r) * x,
        sums[1] + load_one(left, n, r + 1) * x,
        sums[2] + load_one(left, n, r + 2) * x,
        sums[3] + load_one(left, n, r + 3) * x,
        sums[4] + load_one(left, n, r + 4) * x,
        sums[5] + load_one(left, n, r + 5) * x,
        sums[6] + load_one(left, n, r + 6) * x,
        sums[7] + load_one(left, n, r + 7) * x,
    )


@inlined
def _add_panel(normal: Array, top: int, r: int, sign: float, left: Array, right: Array, first: int, last: int) -> None:
    """Add sign · left[first:last]ᵀ right[first:last] to the panel of lines from r, two vectors wide where it can."""
    zero, c = splat(0), r // LANES * LANES
    while c < normal.shape[1]:
        near = far = (zero, zero, zero, zero, zero, zero, zero, zero)
        if c + LANES < normal.shape[1]:
            for n in range(first, last):
                near = _add_multiples(near, left, n, r, load(right, n, c))
                far = _add_multiples(far, left, n, r, load(right, n, c + LANES))
            for j in range(_PANEL):
                store(normal, top + r + j, c + LANES, load(normal, top + r + j, c + LANES) + splat(sign) * far[j])
        else:
            for n in range(first, last):
                near = _add_multiples(near, left, n, r, load(right, n, c))
        for j in range(_PANEL):
            store(normal, top + r + j, c, load(normal, top + r + j, c) + splat(sign) * near[j])
        c += 2 * LANES


@inlined
def _accumulate(
    normal: Array, top: int, u: int, observations: Any, factors: Array, prior: Any, rows: Array, scratch: Any
) -> None:
    """Write row u's A from line `top`, and add its Σ t x to rows[u]."""
    (indptr, columns, weights, targets), (precision, ridge), (plain, weighted) = observations, prior, scratch
    size, width = precision.shape
    for j in range(size):
        for c in range(j // LANES * LANES, width, LANES):
            store(normal, top + j, c, load(precision, j, c))
        normal[np.uint64(top + j), np.uint64(j)] = precision[j, j] + ridge[u]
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
        for r in range(0, size, _PANEL):
            _add_panel(normal, top, r, 1.0, weighted, plain, 0, count)


@inlined
def _factorise(normal: Array, size: int, count: int, inverse: Array) -> None:
    """Cholesky in place: leaves each U's strict upper triangle, and the inverse of its diagonal in `inverse`.

    Every pivot waits for the one before it, so `count` matrices take turns and the processor overlaps them.
    """
    width = normal.shape[1]
    for r in range(0, size, _PANEL):
        block = r // LANES * LANES
        for top in range(0, count * width, width):
            for j in range(r, min(r + _PANEL, size)):  # rounding must not make a pivot negative
                inverse[top + j] = np.float32(1e-6) * normal[top + j, j] + np.float32(1e-20)
            if r:
                _add_panel(normal, top, r, -1.0, normal, normal, top, top + r)
        for j in range(r, min(r + _PANEL, size)):
            for top in range(0, count * width, width):
                line, k = np.uint64(top + j), np.uint64(j)
                pivot = normal[line, k]
                for i in range(np.uint64(top + r), line):
                    pivot -= normal[i, k] * normal[i, k]
                inverse[line] = scale = np.float32(1) / np.sqrt(max(pivot, inverse[line]))
                mask = load(_RIGHT_OF, j - block, 0)
                for c in range(block, width, LANES):
                    rest = load(normal, top + j, c)
                    for earlier in range(top + r, top + j):
                        rest -= load_one(normal, earlier, j) * load(normal, earlier, c)
                    store(normal, top + j, c, rest * mask * splat(scale))
                    mask = splat(1)


@inlined
def _substitute(
    normal: Array, size: int, count: int, stride: int, inverse: Array, noise: Array, rows: Array, first: int
) -> None:
    """rows[first + g] = U⁻¹ (U⁻ᵀ rows[first + g] + noise[first + g]), with the U from line g · stride."""
    width = normal.shape[1]
    for j in range(size):
        for g in range(count):
            u, line = first + g, g * stride + j
            step = load_one(rows, u, j) * splat(inverse[np.uint64(line)])
            for c in range(j // LANES * LANES, width, LANES):
                store(rows, u, c, load(rows, u, c) - step * load(normal, line, c))
    for g in range(count):
        for j in range(size):
            drawn = noise[first + g, j] if len(noise) else np.float32(0)
            rows[first + g, j] = rows[first + g, j] * inverse[g * stride + j] + drawn
    for j in range(size - 1, -1, -1):
        for g in range(count):
            u, line = first + g, g * stride + j
            value = (rows[np.uint64(u), np.uint64(j)] - dot(normal, line, rows, u)) * inverse[np.uint64(line)]
            # A whole vector is stored, since a load that follows a narrower store has to wait for it.
            block = j // LANES * LANES
            lane = load(_LANE, j - block, 0)
            store(rows, u, block, load(rows, u, block) * (splat(1) - lane) + lane * splat(value))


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
    size, width = precision.shape
    together = max(min(8192 // (width * width), 4, stop - start), 1)
    normal, inverse = aligned(together * width, width), np.empty(together * width, np.float32)
    scratch = aligned(_CHUNK, width), aligned(_CHUNK, width)
    for first in range(start, stop, together):
        count = min(together, stop - first)
        for g in range(count):
            _accumulate(normal, g * width, first + g, observations, factors, (precision, ridge), rows, scratch)
        _factorise(normal, size, count, inverse)
        _substitute(normal, size, count, width, inverse, noise, rows, first)


@kernel
def entry_shares(
    observations: tuple[Array, Array, Array, Array], factors: Array, prior: tuple[Array, Array], towards: Array
) -> Array:
    """t_n x_nᵀ A⁻¹ factors[i], for each i in `towards` and each observation n, with A as above for row 0."""
    (indptr, columns, _, targets), (size, width) = observations, prior[0].shape
    normal, inverse = aligned(width, width), np.empty(width, np.float32)
    unused, scratch = aligned(1, width), (aligned(_CHUNK, width), aligned(_CHUNK, width))
    _accumulate(normal, 0, 0, observations, factors, prior, unused, scratch)
    _factorise(normal, size, 1, inverse)
    leverage = aligned(len(towards), width)
    for i in range(len(towards)):
        mix(leverage, i, 0, factors, towards[i], 1)
    _substitute(normal, size, len(towards), 0, inverse, unused[:0], leverage, 0)
    shares = np.empty((len(towards), indptr[1] - indptr[0]), np.float32)
    for n in range(indptr[0], indptr[1]):
        for i in range(len(towards)):
            shares[i, n - indptr[0]] = targets[n] * dot(leverage, i, factors, columns[n])
    return shares
