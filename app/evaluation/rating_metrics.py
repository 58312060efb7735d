"""How good predicted ratings are. They come from `app.ranking`, as served ones do."""

import math
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.evaluation import splits
from app.evaluation.metrics import Estimate, Metrics, estimate
from app.models.baselines.baseline import Baseline
from app.models.context import FitContext
from app.ranking.model_set import BASELINE, ModelSet, UserBatch
from app.ranking.predictions import predict


class RatingScores(NamedTuple):
    errors: Array  # one per held-out rating
    metrics: Metrics


def score_ratings(batch: UserBatch, model: str, held: Interactions) -> RatingScores:
    """Predict each held-out rating, with its time as `at`, and measure the errors."""
    found = predict(batch, model, held.rows(), held.columns, held.times)
    errors = found.ratings.astype(np.float64) - held.values
    metrics = {"rmse": math.sqrt(np.mean(errors**2)), "mae": float(np.mean(np.abs(errors)))}
    if found.low is not None and found.high is not None:
        metrics["interval_coverage"] = float(np.mean((found.low <= held.values) & (held.values <= found.high)))
    return RatingScores(errors, metrics)


def baseline_error(data: Dataset) -> Estimate | None:
    """Return the baseline's squared error on the selection's random part: a cheap sign of changed data."""
    train, held, _, random = splits.for_ratings(data)
    held = held.select(random)
    if len(held) < splits.MIN_HELD_RATINGS:
        return None
    users = ModelSet(train, {BASELINE: Baseline().fit(train, FitContext())}, BASELINE, BASELINE).trained
    return estimate(score_ratings(users, BASELINE, held).errors ** 2, held.rows())
