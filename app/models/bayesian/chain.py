"""The Markov chain: both sides, the noise level and the cuts."""

import numpy as np

from app.data.arrays import Floats
from app.data.dataset import Dataset
from app.kernels.bayesian.ordinal import expected_ratings
from app.kernels.factorization.factors import pair_scores
from app.models.bayesian.levels import Levels
from app.models.bayesian.prior import Prior, PriorFeatures, date_summaries
from app.models.bayesian.row_block import observed_shares
from app.models.bayesian.side_sampler import SideConfig, SideSampler
from app.models.context import FitContext
from app.models.factorization.factor_scorer import with_column

DAY = 86_400.0
# A user's bias moves from one page of ratings to the next, within a session, and over days and seasons.
USERS = SideConfig(widths=(1, 60, 3600, 2 * DAY, 60 * DAY), noise_shape=8, simulated=50_000)
ITEMS = SideConfig(widths=(150 * DAY,), noise_shape=30, simulated=0)
_WARM_UP_SWEEPS = 2
_CURVE_SAMPLE = 10_000  # ratings, for the learning curve


class Chain:
    def __init__(self, data: Dataset, confidence: Floats, factors: int, timed: bool, seed: int) -> None:
        self._random = random = np.random.Generator(np.random.SFC64(seed))
        by_user, (by_item, order) = data.ratings, data.ratings.transpose()
        places = np.empty_like(order)
        places[order] = np.arange(len(order), dtype=order.dtype)
        partners, partners_t = (data.pairs, data.pairs.transpose()[0]) if len(data.events) else (by_user, by_item)
        self.levels, self.global_precision = Levels.learn(by_user.values, confidence, data.mean), 1.0
        users, items = (each if timed else each._replace(widths=()) for each in (USERS, ITEMS))
        # Users are not given their dates: a newcomer's lie beyond all that the prior was learnt on.
        no_dates = np.empty((max(data.n_users, data.n_items), 0), np.float32)
        dates = date_summaries(by_item) if timed else no_dates[: data.n_items]
        of_users = PriorFeatures(by_user, partners, partners_t, data.user_features.rows, no_dates[: data.n_users])
        of_items = PriorFeatures(by_item, partners_t, partners, data.item_features.rows, dates)
        user_prior, item_prior = (Prior(each, factors + 1, random.spawn(1)[0]) for each in (of_users, of_items))
        self.users = SideSampler(by_user, places, confidence, self.levels, user_prior, users, random)
        self.items = SideSampler(by_item, order, confidence[order], self.levels, item_prior, items, random)
        self._sweeps, self._observations = 0, observed_shares(confidence).sum(dtype=np.float64)
        self._curve_sample = np.arange(0, len(by_user), len(by_user) // _CURVE_SAMPLE + 1)
        self._curve_users = (by_user.indptr.searchsorted(self._curve_sample, "right") - 1).astype(np.int32)

    def sweep(self, keep: bool, context: FitContext) -> None:
        """Draw every unknown once; with `keep`, add the paths to their totals."""
        warmed_up, mass = self._sweeps >= _WARM_UP_SWEEPS, self._observations
        for side, other in (self.users, self.items), (self.items, self.users):
            squares, latent_scores = side.redraw(
                other, self.levels.cuts, self.global_precision, warmed_up, keep, context
            )
            self.global_precision = self._random.standard_gamma(2 + mass / 2) / (
                1 + squares / self.global_precision / 2
            )
            if len(latent_scores):
                self.levels = self.levels.matched(latent_scores, 0.2 if keep else 1)
        context.map(lambda side: side.prior.redraw(side.rows), (self.users, self.items))
        self._sweeps += 1

    def training_rmse(self) -> float:
        """Return the current sample's RMSE on some of the ratings, without the items' drift."""
        ratings, rows, k, chosen = self.users.ratings, self.items.rows, self.items.factors, self._curve_sample
        pairs = self._curve_users, ratings.columns[chosen]
        latent_scores = pair_scores(self.users.rows, with_column(rows, k, 1), rows[:, k].copy(), *pairs)
        latent_scores += self.users.entries.drift[chosen]
        noise = np.full(len(chosen), 1 / self.global_precision, np.float32)
        errors = expected_ratings(self.levels.link, latent_scores, noise) - ratings.values[chosen]
        return float(np.linalg.norm(errors) / max(len(chosen), 1) ** 0.5)
