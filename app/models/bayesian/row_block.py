"""Sampling the unknowns of single ratings and single rows, one block of rows at a time."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from app.data.arrays import Array, Floats
from app.data.sparse import Interactions, offsets_of
from app.kernels.bayesian.drift import redraw_path
from app.kernels.bayesian.latent_scores import expected_scores, row_squares, scale_rows
from app.kernels.bayesian.ordinal import draw_errors
from app.models.bayesian.paths import BlockPaths
from app.models.bayesian.random_draws import normals, uniforms


class Entries(NamedTuple):
    """One value for each rating, in a side's order."""

    levels: Array
    confidence: Floats
    drift: Floats  # this side's part
    weights: Floats  # of the row problem, as are the targets
    targets: Floats


class FixedValues(NamedTuple):
    """What is held fixed while a side's blocks are drawn."""

    rows: Floats
    noise_precision: Floats  # each row's factor in the noise's precision
    other_factors: Floats
    other_bias: Floats
    other_noise_precision: Floats
    other_drift: Floats  # in the other side's order
    cuts: Floats
    variances: Array  # of the paths on each grid
    warmed_up: bool  # whether the errors are yet worth learning noise and drift from


class BlockSums(NamedTuple):
    """What a block contributes to the draws that all rows share."""

    squares: float  # Σ confidence · precision · error²
    paths: Array  # what `redraw_path` returns, for each grid
    latent_scores: Floats  # simulated without looking at the ratings


def observed_shares(confidence: Floats) -> Floats:
    """Return how much of one observation each rating is: its confidence, but at most 1.

    A higher confidence makes it more precise. Counting it several times instead would let a latent score
    in an end level run away.
    """
    return np.minimum(confidence, np.float32(1))


class RowBlock:
    """Consecutive rows, few enough to stay in the cache. Its own generator makes draws independent of the threads."""

    def __init__(
        self,
        ratings: Interactions,
        rows: slice,
        places: Array,
        entries: Entries,
        paths: list[BlockPaths],
        random: Generator,
    ) -> None:
        """Take those `rows` of the side. `places` gives each rating's position in the other side's order."""
        span = slice(ratings.indptr[rows.start], ratings.indptr[rows.stop])
        self._rows, self._random, counts = rows, random, ratings.row_counts[rows]
        self._columns, self._places = ratings.columns[span], places[span]
        self._entries = Entries(*(each[span] for each in entries))
        self._indptr = offsets_of(counts)
        self._total_weights = row_squares(
            self._indptr, observed_shares(entries.confidence[span]), np.ones(len(self._columns), np.float32)
        )
        self._paths = paths

    def redraw(self, given: FixedValues, noise_shape: float, simulated: float, keep: bool) -> BlockSums:
        """Draw the latent scores and the rows' noise and paths, and write the row problem's weights and targets.

        A row's noise precision has the prior Gamma(noise_shape, noise_shape).
        The result holds `simulated` latent scores for each rating.
        """
        random, (levels, confidence, drift, weights, targets) = self._random, self._entries
        noise_precision, count = given.noise_precision[self._rows], len(levels)
        own = given.rows[self._rows], noise_precision, drift
        other = given.other_factors, given.other_noise_precision, given.other_drift, given.other_bias
        products, fitted, precisions = expected_scores(self._indptr, self._columns, self._places, own, other)
        errors = draw_errors(
            given.cuts, levels, fitted, precisions * np.maximum(confidence, 1), uniforms(random, count)
        )
        chosen = random.integers(max(count, 1), size=int(np.ceil(simulated * count)))
        latent_scores = fitted[chosen] + normals(random, len(chosen)) / np.sqrt(precisions[chosen])

        np.multiply(precisions, confidence, out=weights)
        squares = row_squares(self._indptr, weights, errors)
        sums = BlockSums(float(squares.sum()), np.zeros((len(self._paths), 3)), latent_scores)
        if given.warmed_up:
            change = random.standard_gamma(noise_shape + self._total_weights / 2) / (
                noise_shape * noise_precision + squares / 2
            )
            noise_precision *= change
            scale_rows(self._indptr, change.astype(np.float32), weights)
        if given.warmed_up and self._paths:
            drift += errors
            for path, variance, found in zip(self._paths, given.variances, sums.paths, strict=True):
                noise = normals(random, len(path.values))
                found[:] = redraw_path(path.knots, path.gaps, weights, errors, variance, noise, path.values)
                if keep:
                    path.total[:] += path.values[1:]
            drift -= errors
        np.multiply(weights, errors + products, out=targets)
        return sums
