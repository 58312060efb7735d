"""Similarities between sparse rows, and the sums that neighbour models predict with."""

import numpy as np

from app.kernels.compiler import Array, inlined, kernel
from app.kernels.selection import keep_largest, pack

Sparse = tuple[Array, Array, Array]  # indptr, columns, values


@kernel
def cosine_rows(
    start: int, stop: int, rows: Sparse, transposed: Sparse, inverse_norms: Array, shrinkage: float, keep: int
) -> Array:
    """The `keep` largest positive x_i·x_j / (‖x_i‖ ‖x_j‖) · n_ij / (n_ij + shrinkage) of each row i.

    They come as packed keys in no order; zeros fill a row that has fewer.
    """
    indptr, columns, values = rows
    other_indptr, others, other_values = transposed
    size = len(inverse_norms)
    sums = np.zeros(size, np.complex64)  # product and overlap side by side, so one addition serves both
    keys = np.empty(size + 1, np.int64)
    touched = np.empty(size + 1, np.uint32)
    kept = np.zeros((stop - start, keep), np.int64)
    for i in range(start, stop):
        work = 0
        for n in range(indptr[i], indptr[i + 1]):
            work += other_indptr[columns[n] + 1] - other_indptr[columns[n]]
        sparse = work < size  # then listing the rows met is cheaper than scanning them all
        met = 0
        for n in range(indptr[i], indptr[i + 1]):
            first, last = np.uint64(other_indptr[columns[n]]), np.uint64(other_indptr[columns[n] + 1])
            if sparse:
                for m in range(first, last):
                    touched[met] = others[m]
                    met += sums[others[m]].imag == 0
            value = values[n]
            for m in range(first, last):
                sums[np.uint32(others[m])] += complex(value * other_values[m], np.float32(1))
        sums[i] = 0
        count = 0
        for t in range(met if sparse else size):
            j = np.int64(touched[t]) if sparse else t
            product, overlap = sums[j].real, sums[j].imag
            sums[j] = 0
            similarity = product * inverse_norms[i] * inverse_norms[j] * overlap / (overlap + np.float32(shrinkage))
            keys[count] = pack(similarity, j)
            count += similarity > 1e-6
        if count > keep:
            keep_largest(keys, count, keep)
        for t in range(min(count, keep)):
            kept[i - start, t] = keys[t]
    return kept


@inlined
def _find(columns: Array, start: int, stop: int, wanted: int) -> int:
    """The position of `wanted` in sorted columns[start:stop], or −1."""
    length = stop - start
    if length == 0:
        return -1
    while length > 1:
        half = length // 2
        start += half * (columns[np.uint64(start + half)] <= wanted)
        length -= half
    return start if columns[start] == wanted else -1


@kernel
def neighbor_terms(
    table: Sparse,
    ratings: Sparse,
    centres: Array,
    limit: int,
    target: np.int32,
    rater: np.int32,
    found: Array,
    terms: Array,
) -> tuple[int, float]:
    """Walk `target`'s neighbours, closest first, until `limit` of them are found in row `rater` of `ratings`.

    Writes each one's position in `ratings` to `found` and its ρ and ρ (r − centre) to `terms`.
    Returns how many there are, and Σ|ρ|.
    """
    indptr, neighbors, similarities = table
    rating_indptr, columns, values = ratings
    count, weight = 0, 0.0
    for n in range(indptr[target], indptr[target + 1]):
        at = _find(columns, rating_indptr[rater], rating_indptr[rater + 1], neighbors[n])
        if at >= 0:
            found[count] = at
            terms[0, count] = similarities[n]
            terms[1, count] = similarities[n] * (values[at] - centres[neighbors[n]])
            weight += abs(similarities[n])
            count += 1
            if count == limit:
                break
    return count, weight


@kernel
def neighbor_offsets(
    table: Sparse,
    ratings: Sparse,
    centres: Array,
    biases: Array,
    limit: int,
    damping: float,
    targets: Array,
    raters: Array,
) -> Array:
    """b + Σ ρ (r − centre − b) / (damping + Σ|ρ|) for each target and rater, b being the rater's bias."""
    offsets = np.empty(len(targets), np.float32)
    found = np.empty(limit, np.int64)
    terms = np.empty((2, limit), np.float32)
    for n in range(len(targets)):
        count, weight = neighbor_terms(table, ratings, centres, limit, targets[n], raters[n], found, terms)
        bias, summed = biases[raters[n]], 0.0
        for t in range(count):
            summed += terms[1, t] - terms[0, t] * bias
        offsets[n] = bias + (summed / (damping + weight) if count else 0.0)
    return offsets


@kernel
def weighted_rows(table: Sparse, rows: Array, weights: Array, size: int) -> Array:
    """Σ_n weights[n] · table[rows[n]] as a dense vector, with −∞ wherever no row has an entry."""
    indptr, columns, values = table
    sums = np.zeros(size, np.float32)
    for n in range(len(rows)):
        if weights[n] != 0:
            for m in range(np.uint64(indptr[rows[n]]), np.uint64(indptr[rows[n] + 1])):
                sums[np.uint32(columns[m])] += weights[n] * values[m]
    for j in range(size):
        sums[j] = sums[j] if sums[j] != 0 else np.float32(-np.inf)
    return sums


@kernel
def table_cells(table: Sparse, rows: Array, wanted: Array, size: int) -> Array:
    """table[rows][:, wanted] as a dense matrix; the wanted columns are distinct."""
    indptr, columns, values = table
    place = np.zeros(size, np.int32)
    for n in range(len(wanted)):
        place[wanted[n]] = n + 1
    cells = np.zeros((len(rows), len(wanted) + 1), np.float32)  # column 0 takes every entry that is not wanted
    for n in range(len(rows)):
        for m in range(indptr[rows[n]], indptr[rows[n] + 1]):
            cells[n, place[columns[m]]] = values[m]
    return cells[:, 1:]
