"""Fitting models, and putting the selected ones together."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

import numpy as np
import scipy.linalg  # noqa: F401 (brings a BLAS of its own, which can be limited only once it is loaded)
from threadpoolctl import threadpool_limits

from app.config import Settings
from app.data.dataset import Dataset
from app.errors import NextpickError, TrainingError
from app.evaluation.stacking import Stack
from app.jobs.retrain_report import ModelReport
from app.models.base import ModelConfig, Scorer
from app.models.baselines.baseline import BiasScorer
from app.models.blends.list_blend import ListRecipe
from app.models.blends.rating_blend import RatingBlend
from app.models.context import FitContext
from app.models.registry import configure
from app.ranking.activity import TrainedCounts
from app.ranking.catalogue import Catalogue
from app.ranking.intervals import Intervals
from app.ranking.model_set import BASELINE, LIST_BLEND, RATING_BLEND, ModelSet
from app.ranking.placement import Placement
from app.ranking.ranker.candidates import repeat_rates
from app.ranking.ranker.network import Network, Ranker
from app.ranking.tables import ScenarioTables
from app.store.jobs import LeaseLost
from app.training.backend import fit_context
from app.training.selection_result import Selection

OnProgress = Callable[[float, str], None]  # how far the work is, and its stage in words

log = logging.getLogger("nextpick.training")


@contextmanager
def training_context(settings: Settings) -> Iterator[FitContext]:
    """Open the fit context with BLAS on one thread: its others spin while they wait, and stall a busy machine."""
    with fit_context(settings) as context, threadpool_limits(1):
        yield context


class Fitter:
    """Fits one model after another, and keeps what a job reports of each."""

    def __init__(self, context: FitContext, report: OnProgress) -> None:
        self.context, self._report = context, report
        self.reports: dict[str, ModelReport] = {}
        self.failures: dict[str, str] = {}
        self.phase("fitting", 0, 1, 1)

    def phase(self, verb: str, start: float, stop: float, steps: int) -> None:
        """Begin a phase, whose steps share the progress bar from `start` to `stop`."""
        self._verb, self.done, self._stop, self._step = verb, start, stop, (stop - start) / max(steps, 1)

    @contextmanager
    def step(self, name: str, required: bool) -> Iterator[FitContext]:
        """Time one model's fit. Unless it is required, a failure ends the block and is recorded in `failures`."""
        curve: list[float] = []

        def on_progress(fraction: float, rmse: float | None) -> None:
            curve.extend([] if rmse is None else [round(float(rmse), 5)])
            self._report(min(self.done + fraction * self._step, self._stop), f"{self._verb} {name}")

        on_progress(0, None)
        started = time.perf_counter()
        try:
            yield replace(self.context, on_progress=on_progress)
            self.record(name, time.perf_counter() - started, curve)
        except Exception as error:
            if required or isinstance(error, LeaseLost):
                raise
            expected = isinstance(error, NextpickError)
            self.failures[name] = f"it failed: {error if expected else repr(error)}"
            log.warning("%s is left out, because %s", name, self.failures[name], exc_info=not expected)
        self.done += self._step

    def record(self, name: str, seconds: float, curve: list[float]) -> None:
        self.reports[name] = ModelReport(
            fit_seconds=round(seconds, 3), curve=curve, settings={}, served=False, metrics={}
        )

    def fit(self, configs: Mapping[str, ModelConfig], data: Dataset, required: Set[str]) -> dict[str, Scorer]:
        scorers = {}
        for name, config in configs.items():
            if name in self.failures or (config.needs_ratings and not len(data.ratings)):
                continue
            with self.step(name, name in required) as context:
                scorers[name] = _finite(name, config.fit(data, context), data)
            if name in scorers:
                self.reports[name]["settings"] = config.model_dump(mode="json")
        return scorers


def fit_selected(
    selection: Selection,
    data: Dataset,
    fitter: Fitter,
    required: Set[str],
    catalogue: Catalogue | None = None,
    refit: bool = False,
) -> ModelSet:
    """Fit the selected models to the data. The `required` ones must succeed, and so must those of the defaults."""
    configs = configure(selection.models)
    if selection.list_blend is not None:
        configs[LIST_BLEND] = ListRecipe.model_validate(selection.list_blend, strict=False)
    if refit:
        configs = {name: config.for_refit(data) for name, config in configs.items()}
    fitter.phase("fitting", fitter.done, 1, len(configs))
    scorers = fitter.fit(configs, data, required | selection.used)
    if stack := selection.rating_blend:
        scorers[RATING_BLEND] = blend(scorers, stack)
        seconds = sum(fitter.reports[name]["fit_seconds"] for name in stack.weights)
        fitter.record(RATING_BLEND, seconds, [])
        fitter.reports[RATING_BLEND]["settings"] = stack.weights | (
            {"session_bias": stack.corrections} if stack.corrections else {}
        )
    intervals = None
    if selection.interval_factors:
        intervals = Intervals.of(data, baseline_of(scorers), selection.interval_shape, selection.interval_factors)
    placement = Placement.fit(data, catalogue.content) if catalogue else None
    defaults = selection.rating_model, selection.list_model
    ranker = Ranker(Network.from_json(selection.ranker), repeat_rates(data)) if selection.ranker else None
    derived = data.pairs, TrainedCounts.of(data)
    tables = ScenarioTables.fit(data, fitter.context)
    return ModelSet(replace(data, texts=()), scorers, *defaults, intervals, *derived, placement, ranker, tables)


def baseline_of(scorers: Mapping[str, Scorer]) -> BiasScorer:
    return cast(BiasScorer, scorers[BASELINE])


def blend(scorers: Mapping[str, Scorer], stack: Stack) -> RatingBlend:
    weights, session_weights = (
        np.array(list(stack.weights.values()), np.float32),
        np.array(stack.corrections, np.float32),
    )
    members = tuple(scorers[name] for name in stack.weights)
    return RatingBlend(members, weights, stack.offset, session_weights, baseline_of(scorers).item_bias)


def _finite(name: str, scorer: Scorer, data: Dataset) -> Scorer:
    """Return the scorer, after checking that it gives every user and every item a finite rating."""
    if scorer.predicts:
        pairs = np.arange(max(data.n_users, data.n_items), dtype=np.int32)
        if not np.isfinite(
            scorer.predict(data, pairs % data.n_users, pairs % data.n_items, np.full(len(pairs), np.nan))
        ).all():
            raise TrainingError(f"{name} gives predictions that are not finite: check its settings")
    return scorer
