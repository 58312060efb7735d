"""The unknowns that belong to single ratings, or to single rows of one side."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from app.data.arrays import Array, Floats
from app.data.sparse import Interactions, offsets_of
from app.kernels.bayesian.drift import redraw_path
from app.kernels.bayesian.latent_scores import expect_opinions, row_squares, scale_rows
from app.kernels.bayesian.ordinal import draw_errors
from app.models.bayesian.noise import normals, uniforms
from app.models.bayesian.paths import Stretch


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
    noise_precision: Floats  # each row's factor in the noise's precision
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


def observed_shares(confidence: Floats) -> Floats:
    """A confidence below 1 makes a rating part of an observation, and one above 1 a whole but more precise one.

    Counting it several times instead would let an opinion in an end level run away.
    """
    return np.minimum(confidence, np.float32(1))


class Block:
    """Consecutive rows, few enough to stay in the cache. Its own generator makes draws independent of the threads."""

    def __init__(
        self,
        ratings: Interactions,
        rows: slice,
        places: Array,
        entries: Entries,
        paths: list[Stretch],
        random: Generator,
    ) -> None:
        """`places` gives each rating's position in the other side's order."""
        span = slice(ratings.indptr[rows.start], ratings.indptr[rows.stop])
        self._rows, self._random, counts = rows, random, ratings.row_counts[rows]
        self._columns, self._places = ratings.columns[span], places[span]
        self._entries = Entries(*(each[span] for each in entries))
        self._indptr = offsets_of(counts)
        self._masses = row_squares(
            self._indptr, observed_shares(entries.confidence[span]), np.ones(len(self._columns), np.float32)
        )
        self._paths = paths

    def redraw(self, given: Given, evenness: float, simulated: float, keep: bool) -> Evidence:
        """Draw the opinions, the rows' steadiness and their paths, and write the row problem's weights and targets.

        Steadiness has the prior Gamma(evenness, evenness). `simulated` opinions are returned for each rating.
        """
        random, (levels, confidence, drift, weights, targets) = self._random, self._entries
        noise_precision, count = given.noise_precision[self._rows], len(levels)
        own = given.rows[self._rows], noise_precision, drift
        other = given.other_factors, given.other_steadiness, given.other_drift, given.other_bias
        products, fitted, precisions = expect_opinions(self._indptr, self._columns, self._places, own, other)
        errors = draw_errors(
            given.cuts, levels, fitted, precisions * np.maximum(confidence, 1), uniforms(random, count)
        )
        chosen = random.integers(max(count, 1), size=int(np.ceil(simulated * count)))
        opinions = fitted[chosen] + normals(random, len(chosen)) / np.sqrt(precisions[chosen])

        np.multiply(precisions, confidence, out=weights)
        squares = row_squares(self._indptr, weights, errors)
        evidence = Evidence(float(squares.sum()), np.zeros((len(self._paths), 3)), opinions)
        if given.settled:
            change = random.standard_gamma(evenness + self._masses / 2) / (evenness * noise_precision + squares / 2)
            noise_precision *= change
            scale_rows(self._indptr, change.astype(np.float32), weights)
        if given.settled and self._paths:
            drift += errors
            for path, variance, found in zip(self._paths, given.variances, evidence.paths, strict=True):
                noise = normals(random, len(path.values))
                found[:] = redraw_path(path.knots, path.gaps, weights, errors, variance, noise, path.values)
                if keep:
                    path.total[:] += path.values[1:]
            drift -= errors
        np.multiply(weights, errors + products, out=targets)
        return evidence
