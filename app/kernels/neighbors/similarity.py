"""Comparing sparse rows with all the rows that share a column with them, and keeping the closest.

`rows` holds the rows to compare, and `transposed` those that they are compared with, by column. Row i is itself
number `first + i` there, and is not its own neighbour. Its result goes to `found[i]` entries of `kept`, packed
end to end from the start; it keeps at most `limits[i]`.
"""

from typing import Any

import numpy as np

from app.kernels.neighbors.scoring import Sparse
from app.kernels.ranking.selection import keep_largest, pack
from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import LANES, load, splat, store

CO_RATED_COSINE, PEARSON, OVERLAP = range(3)

_INDEX = 0x7FFFFFFF  # the half of a packed key that holds this less the index
_WEAKEST = 1e-6
_N, _X, _Y, _XX, _YY, _XY = range(6)
_LANE = np.eye(LANES, dtype=np.float32)


@inlined
def _meet(i: int, rows: Sparse, transposed: Sparse, marks: Array, met: Array) -> int:
    """List the rows that share a column with row i in `met`, or return −1 if scanning all rows is cheaper."""
    indptr, columns, _ = rows
    other_indptr, others, _ = transposed
    work = 0
    for n in range(indptr[i], indptr[i + 1]):
        work += other_indptr[columns[n] + 1] - other_indptr[columns[n]]
    if work >= len(marks):
        return -1
    count = 0
    for n in range(indptr[i], indptr[i + 1]):
        for m in range(other_indptr[columns[n]], other_indptr[columns[n] + 1]):
            met[count] = others[m]
            count += marks[others[m]] != i + 1
            marks[others[m]] = i + 1
    return count


@kernel
def _best_in_order(keys: Array, count: int, limit: int, half: int, spare: Array, places: Array) -> int:
    """Cut keys[:count] to the `limit` largest, and radix-sort them downwards by the 32 bits from bit `half`."""
    if count > limit:
        keep_largest(keys, count, limit)
        count = limit
    for shift in range(half, half + 32, 8):
        if count < 2:
            break
        places[:] = 0
        for n in range(count):
            places[np.uint8(~keys[n] >> shift)] += 1
        filled = 0
        for n in range(256):
            places[n], filled = filled, filled + places[n]
        for n in range(count):
            digit = np.uint8(~keys[n] >> shift)
            spare[np.uint32(places[digit])] = keys[n]
            places[digit] += 1
        keys, spare = spare, keys
    return count


@kernel
def cosine_rows(
    first: int, rows: Sparse, transposed: Sparse, inverse_norms: Array, shrinkage: float, limits: Array, kept: Array
) -> Array:
    """The largest positive x_i·x_j / (‖x_i‖ ‖x_j‖) · n_ij / (n_ij + shrinkage), as packed keys. Returns `found`."""
    indptr, columns, values = rows
    other_indptr, others, other_values = transposed
    size = len(inverse_norms)
    # Each shared column adds a unit beyond any product's size, so one addition counts the overlap too.
    sums, unit = np.zeros(size), 1.0
    for inverse in inverse_norms:
        unit = max(unit, 4 / inverse) if inverse > 0 else unit
    marks, met, places = np.zeros(size, np.int32), np.empty(size, np.int32), np.empty(256, np.int32)
    keys, spare, found = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(len(limits), np.int64)
    filled = 0
    for i in range(len(limits)):
        listed = _meet(i, rows, transposed, marks, met)
        for n in range(indptr[i], indptr[i + 1]):
            value = np.float64(values[n]) * inverse_norms[first + i]
            for m in range(np.uint64(other_indptr[columns[n]]), np.uint64(other_indptr[columns[n] + 1])):
                sums[np.uint32(others[m])] += value * other_values[m] + unit
        sums[first + i] = 0
        count = 0
        for t in range(size if listed < 0 else listed):
            j = t if listed < 0 else np.int64(met[t])
            overlap = np.rint(sums[j] / unit)
            similarity = (sums[j] - overlap * unit) * inverse_norms[j] * overlap / (overlap + shrinkage)
            sums[j] = 0
            keys[count] = pack(similarity, j)
            count += similarity > _WEAKEST
        found[i] = _best_in_order(keys, count, limits[i], 32, spare, places)
        for t in range(found[i]):
            kept[filled + t] = keys[t]
        filled += found[i]
    return found


@inlined
def _correlation(sums: Array, j: Any, centred: bool) -> np.float32:
    share = np.float32(centred) / sums[j, _N]
    x, y = sums[j, _X], sums[j, _Y]
    xx, yy = sums[j, _XX] - x * x * share, sums[j, _YY] - y * y * share
    varies = (xx > np.float32(1e-4) * sums[j, _XX] + _WEAKEST) & (yy > np.float32(1e-4) * sums[j, _YY] + _WEAKEST)
    return (sums[j, _XY] - x * y * share) / np.sqrt(xx * yy) if varies else np.float32(0)


@kernel
def co_rated_rows(
    first: int,
    rows: Sparse,
    transposed: Sparse,
    sums: Array,
    measure: tuple[int, float, bool],
    limits: Array,
    kept: tuple[Array, Array, Array],
) -> Array:
    """Comparisons over the shared columns alone: x are row i's values there, and y the other row's. Returns `found`.

    `measure` is the kind, the shrinkage and whether negative neighbours count. `kept` takes the other row, then:

        CO_RATED_COSINE, PEARSON   the shrunk similarity and ȳ, strongest first
        OVERLAP                    how many columns are shared and ȳ − x̄, for the most shared, in the rows' order

    `sums` is a zero padded matrix with a row for each compared row, and is zero again afterwards.
    """
    indptr, columns, values = rows
    other_indptr, others, other_values = transposed
    (kind, shrinkage, negatives), (neighbors, strengths, centres) = measure, kept
    size = len(sums)
    marks, met, places = np.zeros(size, np.int32), np.empty(size, np.int32), np.empty(256, np.int32)
    keys, spare, found = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(len(limits), np.int64)
    results = np.empty((size, 2), np.float32)
    filled = 0
    for i in range(len(limits)):
        listed = _meet(i, rows, transposed, marks, met)
        for n in range(indptr[i], indptr[i + 1]):
            # Each of the six sums has a lane, and as a polynomial in y they all grow in one step.
            x = splat(values[n])
            constant = load(_LANE, _N, 0) + x * (load(_LANE, _X, 0) + x * load(_LANE, _XX, 0))
            linear, square = load(_LANE, _Y, 0) + x * load(_LANE, _XY, 0), load(_LANE, _YY, 0)
            for m in range(np.uint64(other_indptr[columns[n]]), np.uint64(other_indptr[columns[n] + 1])):
                y, other = splat(other_values[m]), np.uint32(others[m])
                store(sums, other, 0, load(sums, other, 0) + (constant + y * (linear + y * square)))
        count = 0
        for t in range(size if listed < 0 else listed):
            j = t if listed < 0 else np.int64(met[t])
            overlap = sums[j, _N]
            if kind == OVERLAP:
                strength, centre = overlap, (sums[j, _Y] - sums[j, _X]) / overlap
            else:
                strength = _correlation(sums, j, kind == PEARSON) * overlap / (overlap + np.float32(shrinkage))
                centre = sums[j, _Y] / overlap
            store(sums, j, 0, splat(0))
            results[j, 0], results[j, 1] = strength, centre
            strength = abs(strength) if negatives else strength
            keys[count] = pack(strength, j)
            count += (strength > _WEAKEST) & (j != first + i)
        found[i] = _best_in_order(keys, count, limits[i], 0 if kind == OVERLAP else 32, spare, places)
        for t in range(found[i]):
            j = ~keys[t] & _INDEX
            neighbors[filled + t], strengths[filled + t], centres[filled + t] = j, results[j, 0], results[j, 1]
        filled += found[i]
    return found
