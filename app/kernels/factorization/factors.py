"""Scores from padded factor matrices."""

import numpy as np

from app.kernels.support.compiler import Array, kernel
from app.kernels.support.simd import LANES, dot, load, splat, store, total


@kernel
def pair_scores(user_factors: Array, item_factors: Array, item_bias: Array, users: Array, items: Array) -> Array:
    """b_i + p_u·q_i for each pair."""
    scores = np.empty(len(users), np.float32)
    for n in range(len(users)):
        scores[n] = item_bias[items[n]] + dot(user_factors, users[n], item_factors, items[n])
    return scores


@kernel
def user_scores(user_factors: Array, item_factors: Array, item_bias: Array, user: int) -> Array:
    """b_i + p_u·q_i for every item."""
    scores = np.empty(len(item_bias), np.float32)
    for i in range(len(item_bias)):
        scores[i] = item_bias[i] + dot(user_factors, user, item_factors, i)
    return scores


@kernel
def sparse_product(sparse: tuple[Array, Array, Array], factors: Array) -> Array:
    """A sparse matrix (indptr, columns, values) times a padded dense one."""
    indptr, columns, values = sparse
    product = np.empty((len(indptr) - 1, factors.shape[1]), np.float32)
    for row in range(len(product)):
        for c in range(0, factors.shape[1], LANES):
            summed = splat(0)
            for n in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                summed += splat(values[n]) * load(factors, columns[n], c)
            store(product, row, c, summed)
    return product


@kernel
def row_cosines(factors: Array, size: int, row: int, others: Array) -> Array:
    """Between that row and each of the others, over the first `size` columns; −∞ where either is zero."""
    own = np.zeros((2, factors.shape[1]), np.float32)  # the row, and which columns count
    for c in range(size):
        own[0, c], own[1, c] = factors[row, c], 1
    cosines, length = np.empty(len(others), np.float32), np.sqrt(dot(own, 0, own, 0))
    for n in range(len(others)):
        products = squares = splat(0)
        for c in range(0, factors.shape[1], LANES):
            other = load(factors, others[n], c) * load(own, 1, c)
            products += other * load(own, 0, c)
            squares += other * other
        lengths = length * np.sqrt(total(squares))
        cosines[n] = total(products) / lengths if lengths > 0 else np.float32(-np.inf)
    return cosines
