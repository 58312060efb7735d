"""Tables of each row's nearest rows, in time and memory that follow the number of entries."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from app.data.arrays import Array, Floats, Offsets, Stored
from app.data.sparse import Sparse, offsets_of
from app.kernels.neighbors.similarity import co_rated_rows, cosine_rows
from app.kernels.ranking import selection
from app.kernels.support.simd import LANES, padded
from app.models.context import FitContext, Shard

LONGEST_COLUMN = 10_000  # a column's cost is its length squared, so a longer one counts only its busiest rows
BUDGET = 5_000_000, 20_000_000  # a table holds 16 entries for each of the data's, within this range, and 4 beyond it
STRANGERS = -(2**31)  # the first row's number, for rows that are not among those they are compared with

Found = tuple[Array, Array, Array, Array]  # each row's count; each entry's neighbour, strength and centre


@dataclass(frozen=True, eq=False)
class Comparison(Stored, ABC):
    """What rows are compared with, and how."""

    transposed: Sparse
    shrinkage: float

    @abstractmethod
    def nearest(self, rows: Shard) -> Found:
        """Find each row's nearest rows.

        `rows` has columns and values as its entries, and how many neighbours each may keep.
        """


@dataclass(frozen=True, eq=False)
class Cosine(Comparison, tag="Cosine"):
    """Compares whole rows, with zero where one has no entry."""

    inverse_norms: Floats

    def nearest(self, rows: Shard) -> Found:
        (columns, values), [limits] = rows.entries, rows.per_row
        keys, own = np.empty(limits.sum(), np.int64), (rows.indptr, columns, values)
        counts = cosine_rows(rows.first, own, self.transposed.arrays, self.inverse_norms, self.shrinkage, limits, keys)
        keys = keys[: counts.sum()]
        return counts, selection.indices(keys), selection.scores(keys), np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class CoRated(Comparison, tag="CoRated"):
    """Compares two rows over the columns that they share: see `co_rated_rows`."""

    kind: int
    negatives: bool = False

    def nearest(self, rows: Shard) -> Found:
        (columns, values), [limits] = rows.entries, rows.per_row
        room, own = limits.sum(), (rows.indptr, columns, values)
        kept = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, np.float32)
        sums, measure = padded(self.transposed.n_columns, LANES), (self.kind, self.shrinkage, self.negatives)
        counts = co_rated_rows(rows.first, own, self.transposed.arrays, sums, measure, limits, kept)
        total = counts.sum()
        return counts, kept[0][:total], kept[1][:total], kept[2][:total]


def thinned(transposed: Sparse) -> Sparse:
    """Return the matrix with each over-long row cut to the entries whose columns are the busiest."""
    long = np.flatnonzero(transposed.row_counts > LONGEST_COLUMN)
    if not len(long):
        return transposed
    chosen = np.ones(len(transposed), bool)
    for row in long.tolist():
        span = transposed.span(row)
        busiest = np.argsort(-transposed.column_counts[transposed.columns[span]], kind="stable")
        chosen[span.start + busiest[LONGEST_COLUMN:]] = False
    return transposed.select(chosen)


def flipped(matrix: Sparse) -> Sparse:
    return Sparse.of(matrix.matrix().T)


def neighbor_table(rows: Sparse, comparison: Comparison, keep: int, context: FitContext) -> tuple[Sparse, Floats]:
    """Each row's nearest `keep` rows with their strengths, and each entry's centre where the comparison has one."""
    size = comparison.transposed.n_columns
    meetings = rows.row_sums(comparison.transposed.row_counts.take(rows.columns))
    limits = _within_budget(np.minimum(meetings, min(keep, size)).astype(np.int64), rows.row_counts)
    costs = meetings + 8 * np.minimum(meetings, size) + 8
    shard = Shard(rows.indptr, (rows.columns, rows.values), (limits,))
    blocks = context.map_parts(_nearest, shard, costs, comparison)
    counts, neighbors, strengths, centres = (np.concatenate(each) for each in zip(*blocks, strict=True))
    return Sparse(offsets_of(counts), neighbors, strengths, size), centres


def _nearest(rows: Shard, comparison: Comparison) -> Found:
    return comparison.nearest(rows)


def _within_budget(limits: Offsets, counts: Offsets) -> Offsets:
    """Return how many neighbours each row may keep. Over budget, the rows with the least evidence keep fewer."""
    budget = max(np.clip(16 * counts.sum(), *BUDGET), 4 * counts.sum())
    per_entry = int(limits.max())
    while limits.sum() > budget:
        per_entry = per_entry * 3 // 4
        limits = np.minimum(limits, per_entry * counts)
    return limits


def cosine_table(vectors: Sparse, shrinkage: float, keep: int, context: FitContext) -> Sparse:
    """For each column of `vectors`, the `keep` columns with the largest shrunk positive cosine, closest first."""
    vectors = Sparse(*vectors.arrays, vectors.n_columns)
    rows = flipped(vectors)
    norms = np.sqrt(rows.row_sums(rows.values**2))
    inverse_norms = np.divide(1, norms, out=np.zeros(len(norms)), where=norms > 1e-6).astype(np.float32)
    return neighbor_table(rows, Cosine(thinned(vectors), float(shrinkage), inverse_norms), keep, context)[0]


def co_rated_table(
    vectors: Sparse, kind: int, shrinkage: float, keep: int, context: FitContext
) -> tuple[Sparse, Floats]:
    """The same for a comparison over co-raters."""
    vectors = Sparse(*vectors.arrays, vectors.n_columns)
    return neighbor_table(flipped(vectors), CoRated(thinned(vectors), float(shrinkage), kind), keep, context)
