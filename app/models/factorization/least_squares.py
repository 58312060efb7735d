"""One side of a factorisation, solved row by row with the other side held still."""

from dataclasses import dataclass

import numpy as np

from app.data.arrays import Floats, Numbers, Offsets
from app.kernels.factorization.conjugate_gradients import refine_rows
from app.kernels.factorization.least_squares import entry_shares, solve_rows
from app.kernels.support.simd import padded
from app.models.context import FitContext, Shard

SERIAL = FitContext()
_NO_NOISE = np.empty((0, 0), np.float32)


@dataclass(frozen=True, eq=False)
class RowProblem:
    """Row u solves (precision + ridge[u] I + Σ w x xᵀ) p = pull[u] + Σ t x, over its entries' factors x.

    For a squared loss, t is w times the wanted value, and `pull` is the precision times the prior mean.
    Matrices are padded; `precision` has one row for each factor in use.
    """

    indptr: Offsets
    columns: Numbers
    weights: Floats
    targets: Floats
    precision: Floats
    ridge: Floats
    pull: Floats | None = None

    def solve(self, factors: Floats, context: FitContext = SERIAL, noise: Floats = _NO_NOISE) -> Floats:
        """Each row's solution or, given standard normal noise, a draw from its posterior."""
        return self._run(True, factors, context, noise)

    def refine(self, factors: Floats, context: FitContext, guesses: Floats) -> Floats:
        """Rows that are closer to the solutions than the guesses, for a fraction of the cost."""
        return self._run(False, factors, context, guesses)

    def _run(self, exact: bool, factors: Floats, context: FitContext, given: Floats) -> Floats:
        rows = padded(len(self.ridge), factors.shape[1])
        if self.pull is not None:
            rows[:] = self.pull
        entries = self.columns, self.weights, self.targets
        if context is SERIAL and exact:  # fold-in, where every microsecond shows in a reply
            solve_rows(0, len(rows), (self.indptr, *entries), factors, self.precision, self.ridge, given, rows)
            return rows
        shard = Shard(self.indptr, entries, (self.ridge, given, rows))
        solved = context.map_shards(_solve_shard, shard, _costs(shard, self.precision), factors, self.precision, exact)
        return np.concatenate(solved, out=rows) if context.cluster else rows

    def contributions(self, factors: Floats, row: int, towards: Numbers) -> tuple[Numbers, Floats]:
        """Split p·factors[i] over the row's entries, for each i in `towards`: entry n adds t_n x_nᵀ A⁻¹ factors[i]."""
        observations = self.indptr[row:], self.columns, self.weights, self.targets
        shares = entry_shares(observations, factors, (self.precision, self.ridge[row:]), towards)
        return self.columns[self.indptr[row] : self.indptr[row + 1]], shares


def _solve_shard(shard: Shard, context: FitContext, factors: Floats, precision: Floats, exact: bool) -> Floats:
    columns, weights, targets = shard.entries
    observations, (ridge, given, rows) = (shard.indptr, columns, weights, targets), shard.per_row
    work = solve_rows if exact else refine_rows
    context.map_rows(
        lambda start, stop: work(start, stop, observations, factors, precision, ridge, given, rows),
        _costs(shard, precision),
    )
    return rows


def _costs(shard: Shard, precision: Floats) -> Offsets:
    return np.diff(shard.indptr) + 2 * len(precision)
