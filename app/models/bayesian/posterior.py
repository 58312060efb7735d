"""The mean of the kept samples, as a scorer."""

import numpy as np

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset
from app.kernels.bayesian.drift import drifts_at, next_drifts
from app.kernels.bayesian.ordinal import row_stats
from app.kernels.support.simd import pad
from app.models.bayesian.average import ProductSum
from app.models.bayesian.chain import Chain
from app.models.bayesian.ordinal_scorer import OrdinalFoldIn, OrdinalScorer
from app.models.bayesian.prior import RegressedPrior
from app.models.bayesian.side_sampler import SideSampler
from app.models.confidence import Confidence
from app.models.factorization.factor_scorer import FactorScorer, with_column

_RUN = 4  # the chain barely rotates in this many sweeps, so their samples can simply be added up
_EXTRA_RANK = 16  # the mean of many products has a higher rank than each
_MAX_VARIANCE_RATIO = 3
_FEW_USERS = 3  # their covariance means little


class Posterior:
    def __init__(self, chain: Chain) -> None:
        self._chain, self._sides, self._factors = chain, (chain.users, chain.items), chain.users.factors
        self._run = [np.zeros_like(_stacked(side)) for side in self._sides]
        row_weights = [np.zeros(len(each), np.float32) for each in self._run]
        for own, side in zip(row_weights, self._sides, strict=True):
            own[: len(side.rows)] = np.sqrt(side.total_weights + (side.total_weights > 0))
        self._tastes = ProductSum(self._factors + _EXTRA_RANK, (row_weights[0], row_weights[1]))
        self._biases = [np.zeros_like(each) for each in row_weights]
        self._noises = [np.zeros(len(side.rows), np.float32) for side in self._sides]
        self._covariance = np.zeros((1, 1))  # of the users' prior, in the columns of `_tastes` and then the bias
        self._drift = np.zeros_like(chain.users.variances)
        self._kept = self._pending = 0

    def add(self) -> None:
        """Keep the chain's current sample."""
        for side, run, noise, level in zip(
            self._sides, self._run, self._noises, (self._chain.global_precision, 1), strict=True
        ):
            run += _stacked(side)
            noise += 1 / (side.noise_precision * np.float32(level))
        self._drift += self._chain.users.variances
        self._kept, self._pending = self._kept + 1, self._pending + 1
        if self._pending == _RUN:
            self._end_run()

    def _end_run(self) -> None:
        k, old, count = self._factors, len(self._covariance) - 1, self._pending
        turn = self._tastes.add(*(run[:, :k] / np.float32(count**0.5) for run in self._run))
        earlier, latest = (np.pad(part, ((0, 1), (0, 1))) for part in (turn[:old], turn[old:] / count**0.5))
        earlier[-1, -1] = latest[-1, -1] = 1
        spread = count * self._chain.users.prior.covariance
        self._covariance = earlier.T @ self._covariance @ earlier + latest.T @ spread @ latest
        for bias, run in zip(self._biases, self._run, strict=True):
            bias += run[:, k]
            run[:] = 0
        self._pending = 0

    def scorer(self, data: Dataset, confidence: Confidence) -> OrdinalScorer:
        if self._pending:
            self._end_run()
        (users, items), kept, rank = self._sides, self._kept, self._tastes.left.shape[1]
        user_rows, user_prior, expected = self._means(users, self._tastes.left, self._biases[0])
        item_rows, _, _ = self._means(items, self._tastes.right, self._biases[1])
        precision = self._precision((user_rows - expected)[users.total_weights > 0, : rank + 1])
        user_paths, item_paths = users.paths.mean(kept), items.paths.mean(kept)
        user_noise, item_noise = (noise / np.float32(kept) for noise in self._noises)
        user_variances, item_variances = _unknown_variances(users, items), _unknown_variances(items, users)
        grids = np.array([users.widths, self._drift / kept])
        item_drifts = drifts_at(item_paths, np.arange(data.n_items, dtype=np.int32), np.full(data.n_items, data.newest))
        item_stats = row_stats(
            item_noise, items.total_weights * self._chain.global_precision, item_variances, item_drifts
        )
        typical = float(np.average(user_noise, weights=users.total_weights + 1e-9))
        solver = OrdinalFoldIn(
            self._chain.levels,
            pad(precision),
            user_prior,
            confidence,
            typical,
            user_variances,
            grids,
            item_stats,
            item_paths,
        )
        item_factors, item_bias = with_column(item_rows, rank, 1), item_rows[:, rank].copy()
        latent_scores = FactorScorer(user_rows, item_factors, item_bias, rank, solver)
        user_drifts = next_drifts(user_paths, data.ratings.indptr, data.ratings.times)
        stats = row_stats(user_noise, users.total_weights / user_noise, user_variances, user_drifts)
        return OrdinalScorer(latent_scores, solver, stats, user_paths)

    def _precision(self, departures: Floats) -> Array:
        """The prior for folding in, given how the trained users depart from their prior means.

        The sampled prior alone overfits a user whose ratings the items already reflect, in the directions where
        the samples disagreed. The users' means hardly vary there, so a bound by their covariance tightens just those.
        """
        size = departures.shape[1]
        units = np.append(np.ones(size - 1), self._kept**-0.5)
        sampled = self._covariance * units * units[:, None] + 1e-4 * np.eye(size)
        seen = (departures.T @ departures + _FEW_USERS * sampled) / (len(departures) + _FEW_USERS)
        return np.linalg.inv(sampled) + np.linalg.inv(_MAX_VARIANCE_RATIO * seen)

    def _means(self, side: SideSampler, tastes: Floats, bias: Floats) -> tuple[Floats, RegressedPrior, Floats]:
        """Return the side's mean rows, its prior, and the prior's mean for each row, which an unrated row takes."""
        whole = with_column(tastes / np.float32(self._kept**0.5), tastes.shape[1], bias / np.float32(self._kept))
        rows, cold = whole[: len(side.rows)], side.ratings.row_counts == 0
        prior, expected = side.prior.fitted(whole[len(side.rows) :])
        rows[cold] = expected[cold]
        return rows, prior, expected


def _stacked(side: SideSampler) -> Floats:
    return np.vstack([side.rows, side.prior.coefficients()])


def _unknown_variances(side: SideSampler, other: SideSampler) -> Array:
    """What a row's prior adds to the variance of a typical latent score, along each independent direction."""
    size, shares = side.factors + 1, other.total_weights / max(other.total_weights.sum(), 1e-20)
    factors = with_column(other.rows, side.factors, 1)[:, :size]
    root = np.linalg.cholesky(side.prior.covariance)
    return np.linalg.eigvalsh(root.T @ ((factors.T * shares.astype(np.float32)) @ factors) @ root).clip(0)
