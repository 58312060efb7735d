"""The sums that neighbour models predict with."""

from typing import Any

import numpy as np

from app.kernels.ranking.selection import BLOCK, find, lowest_bit
from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import LANES, prefetch

Sparse = tuple[Array, Array, Array]  # indptr, columns, values
Peers = tuple[Array, Array, Array, Array]  # the same, and which rows are erased

_SLOTS = 8192  # indexed by an item number's low bits: they rule out or find most neighbours without a search
_ROWS_AHEAD = 5


@inlined
def _mark(slots: Array, ratings: Sparse, user: Any, rated: bool) -> None:
    """Note in each of the user's slots which of their ratings has it, counted from 1; or, unless `rated`, clear it."""
    indptr, columns, _ = ratings
    first = np.uint64(indptr[user])
    for n in range(first, np.uint64(indptr[user + 1])):
        slots[np.uint32(columns[n] & (_SLOTS - 1))] = min(int(np.int64(n - first)) + 1, 0xFFFF) * rated


@inlined
def _rated_neighbors(table: Sparse, ratings: Sparse, slots: Array, item: Any, user: Any, found: Array) -> int:
    """Walk the item's neighbours, closest first, until `found` is full of those that the user rated.

    Each takes a row: its position in the table, and in `ratings`. `slots` is marked with the user's items.
    """
    indptr, neighbors, _ = table
    rating_indptr, columns, _ = ratings
    count = 0
    for start in range(indptr[item], indptr[item + 1], BLOCK):
        bits, some = np.uint32(0), neighbors[start : min(start + BLOCK, indptr[item + 1])]
        for k in range(len(some)):  # a bit for each, since a branch on each would often be mispredicted
            bits |= np.uint32(slots[np.uint32(some[k] & (_SLOTS - 1))] > 0) << np.uint32(k)
        while bits:
            k, bits = lowest_bit(bits)
            at = rating_indptr[user] + int(slots[np.uint32(some[k] & (_SLOTS - 1))]) - 1
            if columns[np.uint64(at)] != some[k]:
                at = find(columns, rating_indptr[user], rating_indptr[user + 1], some[k])
            found[count, 0], found[count, 1] = start + k, at
            count += at >= 0
            if count == len(found):
                return len(found)
    return count


@kernel
def neighbor_predictions(
    table: Sparse, ratings: Sparse, biases: tuple[Array, Array], limit: int, damping: float, users: Array, items: Array
) -> Array:
    """b_ui + Σ ρ_ij (r_uj − b_uj) / (damping + Σ|ρ_ij|) for each pair, where b_ui = biases[0][u] + biases[1][i]."""
    (_, neighbors, similarities), values, (user_bias, item_bias) = table, ratings[2], biases
    predictions, found = np.empty(len(users), np.float32), np.empty((limit, 2), np.int64)
    slots = np.zeros(_SLOTS, np.uint16)
    for pair in range(len(users)):
        user, item = users[pair], items[pair]
        prefetch_row(table, items[min(pair + 1, len(items) - 1)])
        if pair == 0 or user != users[pair - 1]:
            _mark(slots, ratings, users[max(pair - 1, 0)], False)
            _mark(slots, ratings, user, True)
        count, summed, weight = _rated_neighbors(table, ratings, slots, item, user, found), 0.0, damping
        for t in range(count):
            n, at = found[t, 0], found[t, 1]
            summed += similarities[n] * (values[at] - user_bias[user] - item_bias[neighbors[n]])
            weight += abs(similarities[n])
        predictions[pair] = user_bias[user] + item_bias[item] + (summed / weight if count else 0.0)
    return predictions


@kernel
def neighbor_shares(
    table: Sparse, ratings: Sparse, residuals: Array, limit: int, damping: float, items: Array
) -> Array:
    """The terms of `neighbor_predictions` for the one user in `ratings`: a row per item, and a column per rating."""
    similarities = table[2]
    shares, found = np.zeros((len(items), len(residuals)), np.float32), np.empty((limit, 2), np.int64)
    slots = np.zeros(_SLOTS, np.uint16)
    _mark(slots, ratings, 0, True)
    for row in range(len(items)):
        count, weight = _rated_neighbors(table, ratings, slots, items[row], 0, found), damping
        for t in range(count):
            weight += abs(similarities[found[t, 0]])
        for t in range(count):
            shares[row, found[t, 1]] = similarities[found[t, 0]] * residuals[found[t, 1]] / weight
    return shares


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
            at = find(columns, peer_indptr[neighbors[n]], peer_indptr[neighbors[n] + 1], items[pair])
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
    sums, weights, counts = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.int32)
    for n in range(indptr[user], indptr[user + 1]):
        if erased[neighbors[n]]:
            continue
        centre = centres[n] if len(centres) else np.float32(0)
        for m in range(np.uint64(peer_indptr[neighbors[n]]), np.uint64(peer_indptr[neighbors[n] + 1])):
            i = np.uint32(columns[m])
            similarity = similarities[n] * np.float32(counts[i] < limit)
            sums[i] += similarity * (values[m] - centre)
            weights[i] += abs(similarity)
            counts[i] += 1
    for item in range(size):
        sums[item] = sums[item] / (damping + weights[item]) if counts[item] else 0
    return sums


@kernel
def slope_pairs(table: Sparse, gaps: Array, ratings: Sparse, users: Array, items: Array) -> Array:
    """For each pair (u, i): Σ_j c_ji (r_uj + gap_ji), Σ_j c_ji and how many j there are. Table rows are sorted."""
    indptr, columns, counts = table
    rating_indptr, rated, values = ratings
    sums = np.zeros((3, len(users)))
    for pair in range(len(users)):
        for n in range(rating_indptr[users[pair]], rating_indptr[users[pair] + 1]):
            at = find(columns, indptr[rated[n]], indptr[rated[n] + 1], items[pair])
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


@inlined
def prefetch_row(table: Sparse, row: Any) -> None:
    """Start loading a row into the cache: rows lie far apart, and are too short for the processor to foresee."""
    indptr, columns, values = table
    for m in range(indptr[row], indptr[row + 1], LANES):
        prefetch(columns, m)
        prefetch(values, m)


@inlined
def prefetch_ahead(table: Sparse, rows: Array, n: int) -> None:
    """Start loading the row that comes a few after rows[n], if the table has it. At n = 0, all up to that one."""
    for ahead in range(n + _ROWS_AHEAD if n else 0, min(n + _ROWS_AHEAD + 1, len(rows))):
        if rows[ahead] < len(table[0]) - 1:
            prefetch_row(table, rows[ahead])


@kernel
def add_rows(table: Sparse, rows: Array, weights: Array, sums: Array) -> None:
    """sums += Σ_n weights[n] · table[rows[n]]"""
    indptr, columns, values = table
    for n in range(len(rows)):
        prefetch_ahead(table, rows, n)
        weight = weights[n]
        if weight != 0:
            for m in range(np.uint64(indptr[rows[n]]), np.uint64(indptr[rows[n] + 1])):
                sums[np.uint32(columns[m])] += weight * values[m]


@kernel
def weighted_rows(table: Sparse, rows: Array, weights: Array, size: int) -> Array:
    """The same sum as a new vector, with −∞ wherever no row has an entry."""
    sums = np.zeros(size, np.float32)
    add_rows(table, rows, weights, sums)
    for j in range(size):
        sums[j] = sums[j] if sums[j] != 0 else np.float32(-np.inf)
    return sums


@kernel
def table_cells(table: Sparse, rows: Array, wanted: Array, size: int) -> Array:
    """table[rows][:, wanted] as a dense matrix; the wanted columns are distinct."""
    return cells_at(table, rows, places_of(wanted, size), len(wanted))


@inlined
def places_of(wanted: Array, size: int) -> Array:
    """For each of `size` columns, its place in `wanted` counted from 1, or 0."""
    places = np.zeros(size, np.uint32)
    for n in range(len(wanted)):
        if wanted[n] < size:
            places[wanted[n]] = n + 1
    return places


@inlined
def cells_at(table: Sparse, rows: Array, places: Array, width: int) -> Array:
    """`table_cells`, given the result of `places_of`."""
    indptr, columns, values = table
    cells = np.empty((len(rows), width), np.float32)
    line = np.zeros(width + 1, np.float32)  # its first cell takes every entry that is not wanted
    for n in range(len(rows)):
        prefetch_ahead(table, rows, n)
        for m in range(np.uint64(indptr[rows[n]]), np.uint64(indptr[rows[n] + 1])):
            line[places[np.uint32(columns[m])]] = values[m]
        for k in range(width):
            cells[n, k], line[k + 1] = line[k + 1], 0
    return cells
