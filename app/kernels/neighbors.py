"""The sums that neighbour models predict with."""

import numpy as np

from app.kernels.compiler import Array, inlined, kernel

Sparse = tuple[Array, Array, Array]  # indptr, columns, values
Peers = tuple[Array, Array, Array, Array]  # the same, and which rows are erased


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
def peer_offsets(
    table: Sparse, centres: Array, peers: Peers, limit: int, damping: float, users: Array, items: Array
) -> Array:
    """Σ ρ (r − centre) / (damping + Σ|ρ|) for each pair, over the user's first `limit` neighbours who rated the item.

    `centres` has one value for each entry of the table, or is empty for zeros.
    """
    indptr, neighbors, similarities = table
    peer_indptr, columns, values, erased = peers
    offsets = np.zeros(len(users), np.float32)
    for pair in range(len(users)):
        count, summed, weight = 0, 0.0, damping
        for n in range(indptr[users[pair]], indptr[users[pair] + 1]):
            at = _find(columns, peer_indptr[neighbors[n]], peer_indptr[neighbors[n] + 1], items[pair])
            if at >= 0 and not erased[neighbors[n]]:
                summed += similarities[n] * (values[at] - (centres[n] if len(centres) else 0))
                weight += abs(similarities[n])
                count += 1
                if count == limit:
                    break
        if count:
            offsets[pair] = summed / weight
    return offsets


@kernel
def peer_row(table: Sparse, centres: Array, peers: Peers, limit: int, damping: float, user: int, size: int) -> Array:
    """`peer_offsets` for one user and every item."""
    indptr, neighbors, similarities = table
    peer_indptr, columns, values, erased = peers
    sums, counts = np.zeros((2, size), np.float32), np.zeros(size, np.int32)
    for n in range(indptr[user], indptr[user + 1]):
        if erased[neighbors[n]]:
            continue
        centre = centres[n] if len(centres) else np.float32(0)
        for m in range(np.uint64(peer_indptr[neighbors[n]]), np.uint64(peer_indptr[neighbors[n] + 1])):
            i = np.uint32(columns[m])
            similarity = similarities[n] * np.float32(counts[i] < limit)
            sums[0, i] += similarity * (values[m] - centre)
            sums[1, i] += abs(similarity)
            counts[i] += 1
    for i in range(size):
        sums[0, i] = sums[0, i] / (damping + sums[1, i]) if counts[i] else 0
    return sums[0]


@kernel
def slope_pairs(table: Sparse, gaps: Array, ratings: Sparse, users: Array, items: Array) -> Array:
    """For each pair (u, i): Σ_j c_ji (r_uj + gap_ji), Σ_j c_ji and how many j there are. Table rows are sorted."""
    indptr, columns, counts = table
    rating_indptr, rated, values = ratings
    sums = np.zeros((3, len(users)))
    for pair in range(len(users)):
        for n in range(rating_indptr[users[pair]], rating_indptr[users[pair] + 1]):
            at = _find(columns, indptr[rated[n]], indptr[rated[n] + 1], items[pair])
            if at >= 0:
                sums[0, pair] += counts[at] * (values[n] + gaps[at])
                sums[1, pair] += counts[at]
                sums[2, pair] += 1
    return sums


@kernel
def slope_row(table: Sparse, gaps: Array, rated: Array, values: Array, size: int) -> Array:
    """`slope_pairs` for one user's ratings and every item."""
    indptr, columns, counts = table
    sums = np.zeros((3, size))
    for n in range(len(rated)):
        for at in range(np.uint64(indptr[rated[n]]), np.uint64(indptr[rated[n] + 1])):
            i = np.uint32(columns[at])
            sums[0, i] += counts[at] * (values[n] + gaps[at])
            sums[1, i] += counts[at]
            sums[2, i] += 1
    return sums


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
