"""Compressed sparse rows that, unlike SciPy's, keep stored zeros and cost nothing to construct."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers, Offsets, Stored, Times

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def offsets_of(counts: Array) -> Offsets:
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def pair_order(rows: Array, columns: Array) -> Array | slice:
    """Return the order that sorts distinct pairs by row and then by column."""
    ordered = (rows[1:] > rows[:-1]) | ((rows[1:] == rows[:-1]) & (columns[1:] > columns[:-1]))
    return slice(None) if ordered.all() else np.argsort(rows.astype(np.int64) << 32 | columns)


@dataclass(frozen=True, eq=False)
class Sparse(Stored, tag="Sparse"):
    """A compressed sparse matrix: row r holds columns[indptr[r] : indptr[r + 1]], and the values there."""

    indptr: Offsets
    columns: Numbers
    values: Floats
    n_columns: int

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def arrays(self) -> tuple[Offsets, Numbers, Floats]:
        """The form that kernels take."""
        return self.indptr, self.columns, self.values

    @cached_property
    def row_counts(self) -> Offsets:
        return self.indptr[1:] - self.indptr[:-1]

    @cached_property
    def column_counts(self) -> Offsets:
        counts = np.zeros(self.n_columns, np.int64)
        np.add.at(counts, self.columns, 1)  # bincount would first copy the columns to int64
        return counts

    def span(self, row: int) -> slice:
        return slice(self.indptr.item(row), self.indptr.item(row + 1))

    def rows(self) -> Numbers:
        """The row of each entry."""
        return np.arange(self.n_rows, dtype=np.int32).repeat(self.row_counts)

    def pair_keys(self) -> Offsets:
        """Return one number per entry, equal for the same row and column in any matrix of this shape."""
        return self.rows().astype(np.int64) * self.n_columns + self.columns

    def row_sums(self, values: Array) -> Array:
        """Add up one value per entry, row by row."""
        if len(self.indptr) == 2 and len(values):  # one user, being folded in while a request waits
            return np.add.reduceat(values, self.indptr[:1]).astype(np.float64)
        sums = np.zeros(self.n_rows)
        filled = self.row_counts > 0
        sums[filled] = np.add.reduceat(values, self.indptr[:-1][filled])
        return sums

    def column_sums(self, values: Array) -> Array:
        """Add up one value per entry, column by column."""
        return np.bincount(self.columns, values, self.n_columns).astype(np.float64, copy=False)

    def matrix(self, values: Array | None = None) -> "csr_array":
        """Convert to a SciPy matrix, with other values in the same cells if given."""
        from scipy.sparse import csr_array  # serving starts faster without SciPy

        indptr = self.indptr.astype(np.int32) if len(self) < 2**31 else self.indptr
        cells = self.values if values is None else values
        return csr_array((cells, self.columns, indptr), shape=(self.n_rows, self.n_columns))

    @staticmethod
    def of(matrix: Any) -> "Sparse":
        """Build it from a SciPy matrix."""
        csr = matrix.tocsr()
        columns, values = csr.indices.astype(np.int32, copy=False), csr.data.astype(np.float32, copy=False)
        return Sparse(csr.indptr.astype(np.int64), columns, values, csr.shape[1])

    def only(self, row: int) -> Self:
        """Return that row alone, as row 0."""
        if len(self.indptr) == 2:
            return self
        span = self.span(row)
        if span.start == span.stop:
            return self._empty_row
        return self._taken(span, np.array([0, span.stop - span.start]), self.columns[span], self.n_columns)

    @cached_property
    def _empty_row(self) -> Self:
        return self._taken(slice(0), np.zeros(2, np.int64), self.columns[:0], self.n_columns)

    def take_rows(self, rows: Array) -> Self:
        """Return those rows, in that order. One may come several times."""
        if not len(self):
            return self._taken(slice(0), np.zeros(len(rows) + 1, np.int64), self.columns, self.n_columns)
        starts = self.indptr[rows]
        counts = self.indptr[rows + 1] - starts
        indptr = offsets_of(counts)
        if indptr[-1] == len(self) and (starts == indptr[:-1])[counts > 0].all():
            return replace(self, indptr=indptr)  # only empty rows come or go, so the entries need no copy
        positions = np.arange(indptr[-1]) + (starts - indptr[:-1]).repeat(counts)
        return self._taken(positions, indptr, self.columns[positions], self.n_columns)

    def select(self, chosen: Mask) -> Self:
        """Return only the chosen entries, in the same shape."""
        positions = np.flatnonzero(chosen)
        return self._taken(positions, positions.searchsorted(self.indptr), self.columns[positions], self.n_columns)

    def resized(self, n_columns: int) -> Self:
        """Return the matrix with that many columns. Entries beyond them are dropped."""
        if n_columns == self.n_columns:
            return self
        return replace(
            self if n_columns > self.n_columns else self.select(self.columns < n_columns), n_columns=n_columns
        )

    def transpose(self) -> tuple[Self, Array]:
        """The transpose, and for each of its entries the position of that entry here."""
        flipped = self.matrix(np.arange(len(self), dtype=np.uint32)).tocsc()
        indptr, columns = flipped.indptr.astype(np.int64), flipped.indices.astype(np.int32, copy=False)
        return self._taken(flipped.data, indptr, columns, self.n_rows), flipped.data

    def _taken(self, positions: Array | slice, indptr: Offsets, columns: Numbers, n_columns: int) -> Self:
        return type(self)(indptr, columns, self.values[positions], n_columns)


@dataclass(frozen=True, eq=False)
class Interactions(Sparse, tag="Interactions"):
    """Users by items, at most one entry a pair, each row sorted by item."""

    weights: Floats
    times: Times

    @classmethod
    def from_pairs(
        cls,
        shape: tuple[int, int],
        users: Any = (),
        items: Any = (),
        values: Any = (),
        weights: Any = None,
        times: Any = None,
    ) -> Self:
        """Build it from distinct pairs in any order. Weights default to 1 and times to undated."""
        users, items = np.asarray(users, np.int32), np.asarray(items, np.int32)
        order = pair_order(users, items)
        return cls(
            users[order].searchsorted(np.arange(shape[0] + 1, dtype=np.int32)),
            np.ascontiguousarray(items[order]),
            np.ascontiguousarray(values, np.float32)[order],
            shape[1],
            np.ones(len(items), np.float32) if weights is None else np.ascontiguousarray(weights, np.float32)[order],
            np.full(len(items), np.nan) if times is None else np.ascontiguousarray(times, np.float64)[order],
        )

    def overwritten_by(self, other: Self) -> Self:
        """Return the entries of both matrices, which have the same rows. Where both have a pair, the other's stands."""
        if not len(self) or not len(other):
            return other if len(other) else self
        keys = np.concatenate([each.rows().astype(np.int64) << 32 | each.columns for each in (self, other)])
        order = keys.argsort(kind="stable")
        keys, last = keys.take(order), np.ones(len(keys), bool)
        last[:-1] = keys[1:] != keys[:-1]
        order, indptr = order[last], keys[last].searchsorted(np.arange(self.n_rows + 1) << 32)
        parts = ((each.columns, each.values, each.weights, each.times) for each in (self, other))
        columns, values, weights, times = (np.concatenate(both).take(order) for both in zip(*parts, strict=True))
        return type(self)(indptr, columns, values, max(self.n_columns, other.n_columns), weights, times)

    @cached_property
    def latest(self) -> Times:
        """Each row's latest time; NaN if it has none."""
        latest, filled = np.full(self.n_rows, np.nan), self.row_counts > 0
        latest[filled] = np.fmax.reduceat(self.times, self.indptr[:-1][filled])
        return latest

    def _taken(self, positions: Array | slice, indptr: Offsets, columns: Numbers, n_columns: int) -> Self:
        values, weights, times = self.values[positions], self.weights[positions], self.times[positions]
        return type(self)(indptr, columns, values, n_columns, weights, times)


def no_entries(n_rows: int, n_columns: int) -> Interactions:
    """Return an empty matrix. Most batches of folded-in users lack events or attributes, and small ones are shared."""
    return (_shared_empty if n_rows <= 100 else Interactions.from_pairs)((n_rows, n_columns))


@lru_cache(100)
def _shared_empty(shape: tuple[int, int]) -> Interactions:
    return Interactions.from_pairs(shape)
