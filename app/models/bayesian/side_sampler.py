"""Sampling one side of the model, the users or the items: both are treated alike."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from app.data.arrays import Array, Floats
from app.data.sparse import Interactions
from app.kernels.support.simd import pad
from app.models.bayesian.levels import Levels
from app.models.bayesian.paths import SampledPaths
from app.models.bayesian.prior import Prior
from app.models.bayesian.random_draws import normals
from app.models.bayesian.row_block import Entries, FixedValues, RowBlock
from app.models.context import FitContext, equal_ranges
from app.models.factorization.factor_scorer import with_column
from app.models.factorization.least_squares import RowProblem

_OVERRELAXATION = 0.8
_BLOCK = 40_000  # ratings
_FIRST_DRIFT = 0.02  # a path's variance before any evidence
_DRIFT_LIMIT = 0.25  # the half-normal prior on a path's deviation has this variance


class SideConfig(NamedTuple):
    widths: tuple[float, ...]  # of the cells of each time grid, in seconds
    noise_shape: float  # how alike the rows' noise is: the shape of its gamma prior
    simulated: int  # latent scores simulated in each sweep, to place the cuts by


class SideSampler:
    """The current sample of one side. Each of its `rows` is `factors` latent factors and then a bias."""

    def __init__(
        self,
        ratings: Interactions,
        places: Array,
        confidence: Floats,
        levels: Levels,
        prior: Prior,
        config: SideConfig,
        random: Generator,
    ) -> None:
        self.ratings, self.prior, self._config, self._random = ratings, prior, config, random
        self.factors = len(prior.precision) - 1
        self.rows = pad(0.1 * random.standard_normal((ratings.n_rows, self.factors + 1), np.float32))
        self.noise_precision, self.total_weights = np.ones(ratings.n_rows, np.float32), ratings.row_sums(confidence)
        self.widths = np.array(config.widths, np.float64)
        self.variances = np.full(len(self.widths), _FIRST_DRIFT)
        self.entries = Entries(levels.of(ratings.values), confidence, *np.zeros((3, len(ratings)), np.float32))
        spans = [slice(*span) for span in equal_ranges(ratings.row_counts + 1, len(ratings) // _BLOCK + 1)]
        self.paths = SampledPaths(ratings, spans, self.widths)
        self._blocks = [
            RowBlock(ratings, span, places, self.entries, block_paths, own)
            for span, block_paths, own in zip(spans, self.paths.block_paths, random.spawn(len(spans)), strict=True)
        ]

    def redraw(
        self,
        other: "SideSampler",
        cuts: Floats,
        global_precision: float,
        warmed_up: bool,
        keep: bool,
        context: FitContext,
    ) -> tuple[float, Floats]:
        """Draw all but the prior. Returns the latent scores' weighted squared errors, and simulated latent scores."""
        factors, bias = with_column(other.rows, self.factors, 1), other.rows[:, self.factors].copy()
        theirs = other.noise_precision * np.float32(global_precision)
        given = FixedValues(
            self.rows, self.noise_precision, factors, bias, theirs, other.entries.drift, cuts, self.variances, warmed_up
        )
        simulated = min(self._config.simulated / max(len(self.ratings), 1), 2000)
        found = context.map(lambda block: block.redraw(given, self._config.noise_shape, simulated, keep), self._blocks)
        if warmed_up:
            self._redraw_variances(np.sum([each.paths for each in found], axis=0))
            # The overall level of the noise belongs to `global_precision`.
            self.noise_precision /= np.exp(
                self.total_weights @ np.log(self.noise_precision) / max(self.total_weights.sum(), 1)
            )

        prior, ratings, entries = self.prior, self.ratings, self.entries
        pull, ridge = prior.means[:, : self.factors + 1] @ prior.precision, np.zeros(ratings.n_rows, np.float32)
        problem = RowProblem(
            ratings.indptr, ratings.columns, entries.weights, entries.targets, prior.precision, ridge, pull
        )
        self.rows = self._overrelaxed(problem, factors, _OVERRELAXATION if warmed_up else 0, context)
        return sum(each.squares for each in found), np.concatenate([each.latent_scores for each in found])

    def _overrelaxed(self, problem: RowProblem, factors: Floats, alpha: float, context: FitContext) -> Floats:
        """Draw each row on the far side of its mean: μ − α (row − μ) + √(1 − α²) · noise (Adler 1981).

        That samples the same posterior as a plain draw. But successive errors cancel, so a mean needs fewer sweeps.
        """
        noise = normals(self._random, *self.rows.shape)
        noise *= math.sqrt((1 - alpha) / (1 + alpha))
        drawn = problem.solve(factors, context, noise)
        drawn *= 1 + alpha
        drawn -= alpha * self.rows
        return drawn

    def _redraw_variances(self, sums: Array) -> None:
        """Draw each grid's path variance. Also redrawing the paths' scale against the errors mixes faster."""
        energy, fit, size = sums.T
        size = size + self.variances / _DRIFT_LIMIT
        stretch = fit / size + self._random.standard_normal(len(size)) / np.sqrt(size)
        drawn = (energy * stretch**2 + 1e-3) / self._random.chisquare(self.paths.knot_counts + 4)
        self.variances = drawn.clip(1e-5, 1)
