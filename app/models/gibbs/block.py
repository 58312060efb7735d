"""The unknowns that belong to single ratings, or to single rows of one side."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from app.data.arrays import Array, Floats
from app.data.sparse import Interactions
from app.kernels.drift import find_knots, redraw_path
from app.kernels.factors import pair_scores
from app.kernels.ordinal import draw_errors


class Entries(NamedTuple):
    """One value for each rating, in a side's order."""

    levels: Array
    confidence: Floats
    drift: Floats  # this side's part
    weights: Floats  # of the row problem, as are the targets
    targets: Floats


class Given(NamedTuple):
    """What stays still while a side's blocks are drawn."""

    rows: Floats
    steadiness: Floats  # each row's factor in the noise's precision
    other_factors: Floats
    other_bias: Floats
    other_steadiness: Floats
    other_drift: Floats  # in the other side's order
    cuts: Floats
    variances: Array  # of the paths on each grid
    settled: bool  # whether the errors are yet worth learning noise and drift from


class Evidence(NamedTuple):
    squares: float  # Σ confidence · precision · error²
    paths: Array  # what `redraw_path` returns, for each grid
    opinions: Floats  # simulated without looking at the ratings


class Path:
    def __init__(self, order: Array, owners: Array, times: Array, width: float, n_owners: int) -> None:
        self.knots, self.indptr, self.cells, self.links = find_knots(order, owners, times, width, n_owners)
        self.values, self.total = np.zeros((2, len(self.cells)), np.float32)


class Block:
    """Consecutive rows, few enough to stay in the cache. Its own generator makes draws independent of the threads."""

    def __init__(
        self, ratings: Interactions, rows: slice, places: Array, entries: Entries, widths: Array, random: Generator
    ) -> None:
        """`places` gives each rating's position in the other side's order."""
        span = slice(ratings.indptr[rows.start], ratings.indptr[rows.stop])
        self._rows, self._random, self._counts = rows, random, ratings.row_counts[rows]
        self._columns, self._places = ratings.columns[span], places[span]
        self._entries = Entries(*(each[span] for each in entries))
        self._filled = np.flatnonzero(self._counts)
        self._starts = ratings.indptr[rows][self._filled] - span.start
        self._masses = self._row_sums(self._entries.confidence)
        self._owners = np.arange(len(self._counts), dtype=np.int32).repeat(self._counts)
        times = ratings.times[span]
        order = np.lexsort((times, self._owners)) if len(widths) else self._owners
        self.paths = [Path(order, self._owners, times, width, len(self._counts)) for width in widths]

    def _row_sums(self, values: Floats) -> Array:
        sums = np.zeros(len(self._counts))
        sums[self._filled] = np.add.reduceat(values, self._starts)
        return sums

    def redraw(self, given: Given, evenness: float, simulated: float, keep: bool) -> Evidence:
        """Draw the opinions, the rows' steadiness and their paths, and write the row problem's weights and targets.

        Steadiness has the prior Gamma(evenness, evenness). `simulated` opinions are returned for each rating.
        """
        random, (levels, confidence, drift, weights, targets) = self._random, self._entries
        steadiness, count = given.steadiness[self._rows], len(levels)
        lasting = pair_scores(
            given.rows[self._rows], given.other_factors, given.other_bias, self._owners, self._columns
        )
        fitted = lasting + drift + given.other_drift.take(self._places)
        theirs = given.other_steadiness.take(self._columns)
        precisions = theirs * steadiness.repeat(self._counts)
        errors = draw_errors(given.cuts, levels, fitted, precisions, random.random(count, np.float32))
        chosen = random.integers(max(count, 1), size=int(np.ceil(simulated * count)))
        opinions = fitted[chosen] + random.standard_normal(len(chosen), np.float32) / np.sqrt(precisions[chosen])

        theirs *= confidence
        squares = self._row_sums(theirs * errors * errors)
        evidence = Evidence(float(squares @ steadiness), np.zeros((len(self.paths), 3)), opinions)
        if given.settled:
            steadiness[:] = random.standard_gamma(evenness + self._masses / 2) / (evenness + squares / 2)
        np.multiply(theirs, steadiness.repeat(self._counts), out=weights)
        if given.settled and self.paths:
            drift += errors
            for path, variance, found in zip(self.paths, given.variances, evidence.paths, strict=True):
                noise = random.standard_normal(len(path.values), np.float32)
                found[:] = redraw_path(path.knots, path.links, weights, errors, variance, noise, path.values)
                if keep:
                    path.total += path.values
            drift -= errors
        np.multiply(weights, errors + lasting - given.other_bias.take(self._columns), out=targets)
        return evidence
