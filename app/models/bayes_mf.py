import numpy as np
from pydantic import Field

from app.data.dataset import Dataset
from app.models.base import ModelConfig, Seed
from app.models.confidence import Confidence, ConfidenceSource
from app.models.context import FitContext
from app.models.gibbs.chain import Chain
from app.models.gibbs.posterior import Posterior
from app.models.ordinal_scorer import OrdinalScorer


class BayesMF(ModelConfig):
    """A rating is the level on which the opinion b_u(t) + b_i(t) + p_u·q_i + noise falls; r̂ is its expected value.

    Everything is Gibbs-sampled, the priors too (Salakhutdinov and Mnih 2008), so there is no penalty to tune.
    A user or item with no ratings gets what its attributes and events suggest.
    """

    factors: int = Field(31, ge=1, le=255, description="Length of each taste vector.")
    epochs: int = Field(150, ge=1, le=5000, description="Gibbs sweeps; the first sixth is discarded.")
    drift: bool = Field(True, description="Let users' and items' biases change with time, where ratings are dated.")
    confidence: ConfidenceSource = "weight"
    seed: Seed = 0

    def sweeps(self, data: Dataset) -> int:
        return self.epochs

    def cost(self, data: Dataset) -> tuple[float, float]:
        """Roughly the processor seconds and the bytes that a fit takes."""
        ratings, rows = len(data.ratings), data.n_users + data.n_items
        return self.epochs * (1e-7 * ratings + 4e-6 * rows), 120 * ratings + 3000 * rows

    def fit(self, data: Dataset, context: FitContext) -> OrdinalScorer:
        confidence = Confidence.learn(data, self.confidence)
        timed = self.drift and not np.isnan(data.ratings.times).all()
        chain = Chain(data, confidence.of(data), self.factors, timed, self.seed)
        posterior = Posterior(chain)
        for sweep in range(self.epochs):
            keep = sweep >= self.epochs // 6
            chain.sweep(keep, context)
            if keep:
                posterior.add()
            context.progress((sweep + 1) / self.epochs, chain.training_rmse())
        return posterior.scorer(data, confidence)
