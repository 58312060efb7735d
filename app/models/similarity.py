"""Tables of each row's nearest rows."""

import numpy as np

from app.data.sparse import Sparse, offsets_of
from app.kernels import selection
from app.kernels.neighbors import cosine_rows
from app.models.context import FitContext

_CELLS_AT_A_TIME = 4_000_000  # bounds the dense block of kept keys


def cosine_table(vectors: Sparse, shrinkage: float, keep: int, context: FitContext) -> Sparse:
    """For each column of `vectors`, the `keep` columns with the largest shrunk positive cosine, closest first."""
    size, keep = vectors.n_columns, min(keep, vectors.n_columns)
    rows = Sparse.of(vectors.matrix().T)
    norms = np.sqrt(rows.row_sums(rows.values**2))
    inverse_norms = np.divide(1, norms, out=np.zeros(size), where=norms > 1e-12).astype(np.float32)

    def block(start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keys = cosine_rows(start, stop, rows.arrays, vectors.arrays, inverse_norms, float(shrinkage), keep)
        keys.sort(axis=1)
        found = keys[:, ::-1] > 0
        keys = keys[:, ::-1][found]
        return found.sum(axis=1), selection.indices(keys), selection.scores(keys)

    costs = rows.row_counts + len(rows) / size + 1
    blocks = context.map_rows(block, costs, max(size * keep // _CELLS_AT_A_TIME, 8 * context.threads))
    counts, columns, values = (np.concatenate(each) for each in zip(*blocks, strict=True))
    return Sparse(offsets_of(counts), columns, values, size)
