"""Fitting a set of models on one dataset."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from app.data.dataset import Dataset
from app.errors import TrainingError
from app.models.base import ModelConfig, Scorer
from app.models.context import FitContext
from app.ranking.ensemble import BASELINE, POPULAR, Ensemble

_FOR_RATINGS = ("svdpp", "bias_svd", "item_knn")
_FOR_LISTS = ("item_knn",)


def fit_all(
    data: Dataset,
    configs: Mapping[str, ModelConfig],
    defaults_from: list[str],
    threads: int,
    progress: Callable[[float, str], None],
) -> tuple[Ensemble, dict[str, Any]]:
    """The ensemble, and for each model what the job reports of it."""
    scorers: dict[str, Scorer] = {}
    reports = {}
    for done, (name, config) in enumerate(configs.items()):
        if config.needs_ratings and not len(data.ratings):
            continue
        curve: list[float] = []

        def on_progress(
            fraction: float, rmse: float | None, done: int = done, name: str = name, curve: list[float] = curve
        ) -> None:
            curve += [] if rmse is None else [round(rmse, 5)]
            progress((done + fraction) / len(configs), f"fitting {name}")

        on_progress(0, None)
        started = time.perf_counter()
        scorers[name] = config.fit(data, FitContext(threads, on_progress))
        seconds = round(time.perf_counter() - started, 3)
        _refuse_non_finite(name, scorers[name], data)
        reports[name] = {"fit_seconds": seconds, "metrics": {}, "settings": config.model_dump(), "curve": curve}

    offered = [name for name in defaults_from if name in scorers and name not in (POPULAR, BASELINE)]
    predictors = [name for name in (*_FOR_RATINGS, *offered) if name in offered and scorers[name].predicts]
    rankers = [name for name in (*_FOR_LISTS, *offered) if name in offered]
    rating_model = next(iter(predictors), BASELINE if BASELINE in scorers else None)
    return Ensemble(replace(data, texts=()), scorers, rating_model, next(iter(rankers), POPULAR)), reports


def _refuse_non_finite(name: str, scorer: Scorer, data: Dataset) -> None:
    """Every user and every item is tried once."""
    if scorer.predicts:
        pairs = np.arange(max(data.n_users, data.n_items), dtype=np.int32)
        if not np.isfinite(
            scorer.predict(data, pairs % data.n_users, pairs % data.n_items, np.full(len(pairs), np.nan))
        ).all():
            raise TrainingError(f"{name} gives predictions that are not finite: check its settings")
