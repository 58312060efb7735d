"""The passes that a Gibbs sweep makes over a block of rows and their ratings. `indptr` starts at 0."""

import numpy as np

from app.kernels.support.compiler import Array, kernel
from app.kernels.support.simd import dot


@kernel
def expected_scores(
    indptr: Array, columns: Array, places: Array, own: tuple[Array, Array, Array], other: tuple[Array, ...]
) -> Array:
    """For each rating: the row's dot product, the whole expected latent score, and the noise's precision.

    A side is its factors, its rows' noise precision and its ratings' drift; `other` also has its bias. `places`
    gives each rating's position in the other side's order.
    """
    (rows, noise_precision, drift), (factors, other_noise_precision, other_drift, bias) = own, other
    found = np.empty((3, len(columns)), np.float32)
    for n in range(len(columns)):
        found[1, n] = drift[n] + other_drift[places[n]]
    for row in range(len(rows)):
        for n in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column = np.uint32(columns[n])
            found[0, n] = product = dot(rows, row, factors, columns[n])
            found[1, n] += product + bias[column]
            found[2, n] = noise_precision[row] * other_noise_precision[column]
    return found


@kernel
def row_squares(indptr: Array, weights: Array, errors: Array) -> Array:
    """Σ w e² for each row."""
    squares = np.empty(len(indptr) - 1)
    for row in range(len(squares)):
        summed = np.float32(0)
        for n in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            summed += weights[n] * errors[n] * errors[n]
        squares[row] = summed
    return squares


@kernel
def scale_rows(indptr: Array, scales: Array, values: Array) -> None:
    for row in range(len(scales)):
        for n in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            values[n] *= scales[row]
