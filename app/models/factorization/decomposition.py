"""The truncated singular value decomposition of a sparse matrix."""

import numpy as np

from app.data.arrays import Array
from app.data.sparse import Sparse


def truncated_svd(cells: Sparse, rank: int, negligible: float = 1e-5) -> tuple[Array, Array]:
    """Up to `rank` singular values, and the right vectors as columns. A matrix of zeros gives one zero vector."""
    from scipy.sparse.linalg import svds  # serving starts faster without SciPy

    rank = min(rank, cells.n_rows - 1, cells.n_columns - 1)
    if rank < 1 or np.abs(cells.values).max(initial=0) <= negligible:  # ARPACK refuses these
        return np.ones(1), np.zeros((cells.n_columns, 1))
    matrix = cells.matrix(cells.values.astype(np.float64))
    _, values, right = svds(matrix, rank, tol=1e-3, rng=0, return_singular_vectors="vh")
    kept = values > 1e-4 * values.max()
    return values[kept], right[kept].T
