from typing import Self

import numpy as np
from pydantic import Field

from app.data.dataset import Dataset
from app.models.base import RatingModel, Seed
from app.models.bayesian.chain import Chain
from app.models.bayesian.ordinal_scorer import OrdinalScorer
from app.models.bayesian.posterior import Posterior
from app.models.confidence import Confidence, ConfidenceSource
from app.models.context import FitContext

_FACTORS = 31  # with the bias, two whole vectors
_TARGET_SECONDS = 9
MIN_SWEEPS = 20  # with fewer, the mean is too noisy to beat simpler models


def _sweep_seconds(data: Dataset, factors: int) -> float:
    usual = 9e-8 * len(data.ratings) + 2.5e-6 * (data.n_users + data.n_items)
    return usual * float(max((factors + 1) / 32, 0.5) ** 1.5)


class BayesMF(RatingModel):
    """A rating is the level on which the latent score b_u(t) + b_i(t) + p_u·q_i + noise falls; r̂ is its mean.

    Everything is Gibbs-sampled, the priors too (Salakhutdinov and Mnih 2008), so there is no penalty to tune.
    A user or item with no ratings gets what its attributes and events suggest.
    """

    factors: int = Field(_FACTORS, ge=1, le=255, description="Length of each taste vector.")
    epochs: int | None = Field(
        None, ge=1, le=5000, description="Gibbs sweeps. Unless set, 240 on small data, falling to 60 on large."
    )
    drift: bool = Field(True, description="Let users' and items' biases change with time, where ratings are dated.")
    confidence: ConfidenceSource = "weight"
    seed: Seed = 0

    def sweeps(self, data: Dataset) -> int:
        return self.epochs or int(np.clip(_TARGET_SECONDS / _sweep_seconds(data, _FACTORS), 60, 240))

    def for_refit(self, data: Dataset) -> Self:
        """Take a quarter of the sweeps, unless their number was set."""
        return self if self.epochs else self.model_copy(update={"epochs": max(self.sweeps(data) // 4, MIN_SWEEPS)})

    def cost(self, data: Dataset) -> tuple[float, float]:
        """Roughly the processor seconds and the bytes that a fit takes."""
        size = 100 * len(data.ratings) + 100 * (self.factors + 1) * (data.n_users + data.n_items)
        return self.sweeps(data) * _sweep_seconds(data, self.factors), size

    def fit(self, data: Dataset, context: FitContext) -> OrdinalScorer:
        confidence = Confidence.learn(data, self.confidence)
        timed = self.drift and not np.isnan(data.ratings.times).all()
        chain = Chain(data, confidence.of(data), self.factors, timed, self.seed)
        posterior, sweeps = Posterior(chain), self.sweeps(data)
        for sweep in range(sweeps):
            keep = sweep >= sweeps // 6
            chain.sweep(keep, context)
            if keep:
                posterior.add()
            context.progress((sweep + 1) / sweeps, chain.training_rmse())
        return posterior.scorer(data, confidence)
