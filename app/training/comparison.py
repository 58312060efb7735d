"""Comparing models on splits of one dataset, for `nextpick evaluate`."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from statistics import fmean

import numpy as np

from app.errors import InvalidInput
from app.evaluation.list_metrics import eval_users, score_lists
from app.evaluation.metrics import Metrics
from app.evaluation.rating_metrics import score_ratings
from app.evaluation.splits import Split
from app.models.context import FitContext
from app.ranking.catalogue import Catalogue
from app.ranking.model_set import LIST_BLEND, RATING_BLEND, ModelSet
from app.ranking.pipeline import ListPipeline
from app.training.fit import Fitter, OnProgress, fit_selected
from app.training.plan import TrainingInput, TrainingRequest, plan
from app.training.selection import select
from app.training.selection_result import ModelSpecs

DEFAULT = "default"
_FITTING = 0.8  # of a split's part of the progress bar


def compare(
    splits: Iterable[Split],
    count: int,
    catalogue: Catalogue | None,
    models: ModelSpecs,
    n: int,
    max_users: int,
    context: FitContext,
    report: OnProgress,
) -> dict[str, Metrics]:
    """Each model's metrics, averaged over the `count` splits. With no `models`: the default and those it fits."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for number, split in enumerate(splits):

        def show(done: float, stage: str, number: int = number) -> None:
            report((number + done) / count, stage)

        for name, metrics in _grade(split, catalogue, models, n, max_users, context, show).items():
            for metric, value in metrics.items():
                found[name][metric].append(value)
    return {name: {metric: fmean(values) for metric, values in metrics.items()} for name, metrics in found.items()}


def _grade(
    split: Split,
    catalogue: Catalogue | None,
    models: ModelSpecs,
    n: int,
    max_users: int,
    context: FitContext,
    report: OnProgress,
) -> dict[str, Metrics]:
    users = eval_users(split.train, split.feedback, max_users)
    if not len(split.train.pairs) or not (len(split.ratings) or len(users)):
        raise InvalidInput("that split leaves nothing to train on, or nothing to test on: it needs more data")
    fitter, started = Fitter(context, lambda done, stage: report(_FITTING * done, stage)), time.perf_counter()
    model_set = _train(TrainingInput(split.train, models or None, catalogue=catalogue), fitter)
    pipeline = ListPipeline.of(model_set, catalogue)
    rows = {} if models else {DEFAULT: (model_set.rating_model, model_set.list_model, time.perf_counter() - started)}
    for name, scorer in model_set.scorers.items():
        if name not in (RATING_BLEND, LIST_BLEND):
            rows[name] = name if scorer.predicts else None, name, fitter.reports[name]["fit_seconds"]

    # Asked for with its time, a rating would be predicted from those given seconds after it.
    undated = replace(split.ratings, times=np.full(len(split.ratings), np.nan))
    grades: dict[str, Metrics] = {}
    for done, (name, (rating_model, list_model, seconds)) in enumerate(rows.items()):
        report(_FITTING + (1 - _FITTING) * done / len(rows), f"scoring {name}")
        grades[name] = {}
        if rating_model and len(split.ratings):
            grades[name] |= score_ratings(model_set.trained, rating_model, undated).metrics
        if len(users):
            grades[name] |= score_lists(pipeline, list_model, split.feedback, users, n).metrics
        grades[name]["fit_seconds"] = seconds
    return grades


def _train(given: TrainingInput, fitter: Fitter) -> ModelSet:
    """Train as a retrain would. The default's selection holds out part of the data, and never sees the test."""
    models = given.named or {}
    planned = replace(plan(given, TrainingRequest()), validate=not models)
    if lacking := [name for name in models if name in planned.left_out]:
        raise InvalidInput(f"{lacking[0]} cannot be fitted, because {planned.left_out[lacking[0]]}")
    selection, _ = select(given, planned, fitter)
    return fit_selected(selection, given.data, fitter, planned.required, given.catalogue)
