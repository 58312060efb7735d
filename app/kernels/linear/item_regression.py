"""The normal equations of regressions from items to items, one row at a time so that sums stay in cache."""

import numpy as np

from app.kernels.ranking.selection import keep_largest, pack
from app.kernels.support.compiler import Array, kernel

CsrArrays = tuple[Array, Array, Array]
_TILE = 32


@kernel
def gram_rows(first: int, by_item: tuple[Array, ...], by_user: CsrArrays, gram: Array) -> None:
    """Fill `gram` with rows of XᵀX up to the diagonal. It and `by_item` hold the rows from `first` on.

    Each user's items must be in ascending order.
    """
    item_indptr, users, item_values = by_item
    user_indptr, items, user_values = by_user
    for j in range(len(gram)):
        row = gram[j]
        for n in range(item_indptr[j], item_indptr[j + 1]):
            for m in range(np.uint64(user_indptr[users[n]]), np.uint64(user_indptr[users[n] + 1])):
                if items[m] > first + j:
                    break
                row[np.uint32(items[m])] += item_values[n] * user_values[m]


@kernel
def symmetrise(matrix: Array) -> None:
    """Copy the lower triangle onto the upper."""
    for top in range(0, len(matrix), _TILE):
        for left in range(0, top + 1, _TILE):
            for r in range(top, min(top + _TILE, len(matrix))):
                for c in range(left, min(left + _TILE, r)):
                    matrix[c, r] = matrix[r, c]


@kernel
def add_transpose(matrix: Array) -> None:
    """Add the upper triangle onto the lower."""
    for top in range(0, len(matrix), _TILE):
        for left in range(0, top + 1, _TILE):
            for r in range(top, min(top + _TILE, len(matrix))):
                for c in range(left, min(left + _TILE, r)):
                    matrix[r, c] += matrix[c, r]


@kernel
def strongest(rows: Array, first: int, columns: Array, values: Array) -> None:
    """Fill `columns` and `values` with each row's entries of largest size. Row r's diagonal, first + r, counts as 0."""
    keys, keep = np.empty(rows.shape[1], np.int64), columns.shape[1]
    for r in range(len(rows)):
        rows[r, first + r] = 0
        for c in range(len(keys)):
            keys[c] = pack(abs(rows[r, c]), c)
        keep_largest(keys, len(keys), keep)
        for n in range(keep):
            columns[r, n] = ~keys[n] & 0x7FFFFFFF
            values[r, n] = rows[r, columns[r, n]]
