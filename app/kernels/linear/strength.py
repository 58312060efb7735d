"""How much a pair's weight counts."""

from typing import Any

import numpy as np

from app.kernels.support.compiler import Array, inlined, kernel


@inlined
def _strength(weight: Any, typical: float) -> Any:
    return 1.0 if weight == typical else np.log2(1 + weight / typical)


@kernel
def strengths(weights: Array, typical: float) -> Array:
    found = np.empty(len(weights), np.float32)
    for n in range(len(weights)):
        found[n] = _strength(weights[n], typical)
    return found


@kernel
def liked_strengths(
    feedback: tuple[Array, Array, Array], weights: Array, typical: float, unit: float
) -> tuple[Array, Array, Array]:
    """The sparse matrix of the entries whose value is above 0, with `unit` times their strengths for values."""
    indptr, columns, values = feedback
    room, count = 1, 0
    for value in values:
        room += value > 0
    offsets, liked, found = np.zeros(len(indptr), np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    for row in range(len(indptr) - 1):
        for n in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            liked[count], found[count] = columns[n], unit * _strength(weights[n], typical)
            count += values[n] > 0
        offsets[row + 1] = count
    return offsets, liked[:count], found[:count]
