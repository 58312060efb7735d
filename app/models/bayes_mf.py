import numpy as np
from pydantic import Field

from app.data.dataset import Dataset
from app.kernels.factors import pair_scores
from app.kernels.simd import pad
from app.models.base import ModelConfig, Seed
from app.models.confidence import Confidence, ConfidenceSource
from app.models.context import FitContext
from app.models.factor_scorer import FactorScorer, RatingFoldIn, with_column
from app.models.gibbs.average import ProductSum
from app.models.gibbs.prior import Prior, RegressedPrior
from app.models.least_squares import RowProblem


class BayesMF(ModelConfig):
    """r̂ = μ + b_u + b_i + p_u·q_i, averaged over Gibbs samples (Salakhutdinov and Mnih 2008).

    The priors are learnt too. A user or item with no ratings gets what its attributes and events suggest.
    """

    factors: int = Field(31, ge=1, le=255, description="Length of each taste vector.")
    epochs: int = Field(80, ge=1, le=5000, description="Gibbs sweeps; the first quarter is discarded.")
    confidence: ConfidenceSource = "weight"
    seed: Seed = 0

    def cost(self, data: Dataset) -> tuple[float, float]:
        """Roughly the processor seconds and the bytes that a fit takes."""
        ratings, rows = len(data.ratings), data.n_users + data.n_items
        return self.epochs * (1e-7 * ratings + 6e-6 * rows), 80 * ratings + 2000 * rows

    def fit(self, data: Dataset, context: FitContext) -> FactorScorer:
        random, k = np.random.default_rng(self.seed), self.factors
        confidence = Confidence.learn(data, self.confidence)
        by_user, (by_item, order) = data.ratings, data.ratings.transpose()
        met, met_by = (data.feedback, data.feedback.transpose()[0]) if len(data.events) else (by_user, by_item)
        priors = (
            Prior(met, met_by, data.user_features.rows, by_user.row_counts, k + 1, random),
            Prior(met_by, met, data.item_features.rows, by_item.row_counts, k + 1, random),
        )
        values, weights, users = data.standardised(), confidence.of(data), by_user.rows()
        sides = (by_user, values, weights), (by_item, values[order], weights[order])
        rows = [pad(random.normal(0, 0.1, (side.n_rows, k + 1))) for side in (by_user, by_item)]
        say = [
            np.pad(side.row_counts**0.5, (0, len(prior.coefficients()))).astype(np.float32)
            for side, prior in zip((by_user, by_item), priors, strict=True)
        ]
        total, biases, kept = ProductSum(k + 16, (say[0], say[1])), [0 * each for each in say], 0
        covariance, sharpness = np.zeros((1, 1)), 2.0
        for sweep in range(self.epochs):
            for own, (side, wanted, trust) in enumerate(sides):
                prior, other, trust = priors[own], rows[1 - own], trust * np.float32(sharpness)
                targets, ridge = trust * (wanted - other[:, k][side.columns]), np.zeros(side.n_rows, np.float32)
                pull = prior.means[:, : k + 1] @ prior.precision
                problem = RowProblem(side.indptr, side.columns, trust, targets, prior.precision, ridge, pull)
                noise = random.standard_normal(pull.shape, np.float32)
                rows[own] = problem.solve(with_column(other, k, 1), context, noise)
                prior.redraw(rows[own])
            fitted = pair_scores(rows[0], with_column(rows[1], k, 1), rows[1][:, k].copy(), users, by_user.columns)
            squares = float(weights @ (values - fitted) ** 2)
            sharpness = random.gamma(1 + len(values) / 2) / (0.5 + squares / 2)
            context.progress((sweep + 1) / self.epochs, data.spread * (squares / max(len(values), 1)) ** 0.5)
            if sweep >= self.epochs // 4:
                tall = [np.vstack([each, prior.coefficients()]) for each, prior in zip(rows, priors, strict=True)]
                turn = total.add(tall[0][:, :k], tall[1][:, :k])
                old = len(covariance) - 1
                earlier, latest = (np.pad(part, ((0, 1), (0, 1))) for part in (turn[:old], turn[old:]))
                earlier[-1, -1] = latest[-1, -1] = 1
                covariance = earlier.T @ covariance @ earlier + latest.T @ priors[0].covariance @ latest
                biases, kept = [bias + each[:, k] for bias, each in zip(biases, tall, strict=True)], kept + 1

        rank, found = total.left.shape[1], []
        for side, prior, tastes, bias in zip(
            (by_user, by_item), priors, (total.left, total.right), biases, strict=True
        ):
            whole = with_column(tastes / np.float32(kept**0.5), rank, bias / kept)
            vectors, coefficients, cold = whole[: side.n_rows], whole[side.n_rows :], side.row_counts == 0
            vectors[cold] = prior.expected(coefficients)[cold]
            found.append((vectors, coefficients))
        units = np.append(np.ones(rank), kept**-0.5)
        precision = np.linalg.inv(covariance * units * units[:, None] + 1e-4 * np.eye(rank + 1))
        spread, ((user_rows, coefficients), (item_rows, _)) = np.float32(data.spread), found
        return FactorScorer(
            pad(user_rows * spread),
            with_column(item_rows, rank, 1),
            np.float32(data.mean) + spread * item_rows[:, rank],
            rank,
            RatingFoldIn(pad(precision / sharpness), confidence, RegressedPrior(pad(coefficients * spread))),
            cold_users=True,
            cold_items=True,
        )
