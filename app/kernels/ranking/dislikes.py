"""Pushing away the items that are more like what a user dislikes than like what they like."""

import numpy as np

from app.kernels.neighbors.scoring import prefetch_ahead
from app.kernels.ranking.selection import highest
from app.kernels.support.compiler import Array, kernel


@kernel
def dislike_penalties(table: tuple[Array, Array, Array], own: Array, values: Array, size: int) -> Array:
    """Return (d − l) / (d + l + s) for each item where that is above 0, and 1 for a disliked item itself.

    d and l sum the item's positive entries in the table's rows for the disliked and the liked items. s is the mean
    of the largest entry in each disliked item's row, so a faint likeness gives a small penalty in any table's units.
    """
    indptr, columns, likeness = table
    disliked, liked = np.zeros(size, np.float32), np.zeros(size, np.float32)
    largest, count = np.float32(0), 0
    for n in range(len(own)):
        prefetch_ahead(table, own, n)
        if values[n] != 0 and own[n] < len(indptr) - 1:
            sums, start, stop = liked if values[n] > 0 else disliked, indptr[own[n]], indptr[own[n] + 1]
            for m in range(np.uint64(start), np.uint64(stop)):
                sums[np.uint32(columns[m])] += max(likeness[m], np.float32(0))
            if values[n] < 0:
                top = np.float32(0)
                for m in range(np.uint64(start), np.uint64(stop)):
                    top = max(top, likeness[m])
                largest, count = largest + top, count + 1
    prior = np.float32(largest / max(count, 1) + 1e-20)
    for i in range(size):
        disliked[i] = max(disliked[i] - liked[i], np.float32(0)) / (disliked[i] + liked[i] + prior)
    for n in range(len(own)):
        if values[n] < 0 and own[n] < size:
            disliked[own[n]] = 1
    return disliked


@kernel
def penalised(scores: Array, penalties: Array) -> Array:
    """Lower each score by its penalty times twice the distance from the mean score to the highest."""
    total, count = np.float32(0), 0
    for n in range(len(scores)):
        total += scores[n] if scores[n] > -np.inf else np.float32(0)
        count += scores[n] > -np.inf
    spread = np.float32(2 * max(highest(scores) - total / max(count, 1), 1e-3))
    lowered = scores.copy()
    for i in range(min(len(scores), len(penalties))):
        lowered[i] -= spread * penalties[i]
    return lowered
