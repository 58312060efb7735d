"""Comparing models on splits of one dataset, for `nextpick evaluate`."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.errors import InvalidInput
from app.evaluation.list_metrics import ListScores, eval_users, score_lists
from app.evaluation.metrics import Metrics
from app.evaluation.rating_metrics import score_ratings
from app.evaluation.replay import Kind, Replay
from app.evaluation.replay_metrics import best_count, replay_report, score_replay
from app.evaluation.replay_report import ReplayReport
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
COUNTING = "counting"  # the most liked items, over whichever span of time did best
_ONLY_FOR_RATINGS = {RATING_BLEND, "bayes_mf"}  # costly, and never the default for lists
_FITTING = 0.8  # of a split's part of the progress bar

Grades = dict[str, Metrics]  # by model


class _Row(NamedTuple):
    """The models that answer for one row of the results."""

    rating_model: str | None
    list_model: str
    fit_seconds: float


@dataclass(frozen=True)
class ModelComparison:
    """Grades the `models`, or with none the default and those that it fits."""

    models: ModelSpecs
    catalogue: Catalogue | None
    n: int
    max_users: int
    context: FitContext
    report: OnProgress

    def on_splits(self, splits: Iterable[Split], count: int) -> Grades:
        """Return each model's metrics, averaged over the `count` splits."""
        found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for number, split in enumerate(splits):
            for name, metrics in self._part(number, count)._on_split(split).items():
                for metric, value in metrics.items():
                    found[name][metric].append(value)
        return {name: {metric: fmean(values) for metric, values in each.items()} for name, each in found.items()}

    def on_replay(self, replay: Replay, for_ratings: Split | None = None) -> tuple[Grades, ReplayReport | None]:
        """Grade lists on the replay, and predictions on its ratings or else, in a second training, on `for_ratings`."""
        if for_ratings is None:
            ratings = replay.data.ratings
            return self._on_replay(replay, ratings.select(ratings.times >= replay.start))
        model_set, rows = self._part(0, 2)._train(for_ratings.train, without={LIST_BLEND})
        grades, report = self._part(1, 2)._on_replay(replay, None)
        for name, row in rows.items():
            lists = grades.get(name, {})
            seconds = row.fit_seconds + (lists["fit_seconds"] if name == DEFAULT else 0)  # each fitted a part of it
            grades[name] = _rating_metrics(model_set, row, for_ratings.ratings) | lists | {"fit_seconds": seconds}
        return grades, report

    def _part(self, number: int, count: int) -> Self:
        """Return the same comparison with one of `count` parts of the progress bar."""
        return replace(self, report=lambda done, stage: self.report((number + done) / count, stage))

    def _on_split(self, split: Split) -> Grades:
        users = eval_users(split.train, split.feedback, self.max_users)
        _require(split.train, len(split.ratings) + len(users))
        model_set, rows = self._train(split.train)
        pipeline, grades = ListPipeline.of(model_set, self.catalogue), {}
        for done, (name, row) in enumerate(rows.items()):
            self.report(_FITTING + (1 - _FITTING) * done / len(rows), f"scoring {name}")
            lists = score_lists(pipeline, row.list_model, split.feedback, users, self.n).metrics if len(users) else {}
            grades[name] = _rating_metrics(model_set, row, split.ratings) | lists | {"fit_seconds": row.fit_seconds}
        return grades

    def _on_replay(self, replay: Replay, ratings: Interactions | None) -> tuple[Grades, ReplayReport | None]:
        _require(replay.train, len(replay.cases))
        model_set, rows = self._train(replay.train, without=_ONLY_FOR_RATINGS if ratings is None else set())
        self.report(_FITTING, "replaying")
        pipeline, listing = ListPipeline.of(model_set, self.catalogue), {row.list_model for row in rows.values()}
        scores = score_replay(replay, replay.cases, pipeline, listing, self.n)
        grades = {}
        for name, row in rows.items():
            predictions = {} if ratings is None else _rating_metrics(model_set, row, ratings)
            lists = _visit_metrics(scores.by_model[row.list_model])
            grades[name] = predictions | lists | {"fit_seconds": row.fit_seconds}
        if scores.by_count:
            grades[COUNTING] = _visit_metrics({kind: each[best_count(each)] for kind, each in scores.by_count.items()})
        return grades, replay_report(scores, model_set.list_model)

    def _train(self, data: Dataset, without: Set[str] = frozenset()) -> tuple[ModelSet, dict[str, _Row]]:
        """Train as a retrain would. The default's selection holds out part of the data, and never sees the test."""
        given, started = TrainingInput(data, self.models or None, catalogue=self.catalogue), time.perf_counter()
        fitter = Fitter(self.context, lambda done, stage: self.report(_FITTING * done, stage))
        planned, without = plan(given, TrainingRequest()), without - self.models.keys()
        if lacking := [name for name in self.models if name in planned.left_out]:
            raise InvalidInput(f"{lacking[0]} cannot be fitted, because {planned.left_out[lacking[0]]}")
        planned = replace(
            planned,
            configs={name: config for name, config in planned.configs.items() if name not in without},
            eligible=tuple(name for name in planned.eligible if name not in without),
            blends=planned.blends - without,
            validate=not self.models,
        )
        model_set = fit_selected(select(given, planned, fitter)[0], data, fitter, planned.required, self.catalogue)
        default = _Row(model_set.rating_model, model_set.list_model, time.perf_counter() - started)
        rows = {} if self.models else {DEFAULT: default}
        for name, scorer in model_set.scorers.items():
            if name not in (RATING_BLEND, LIST_BLEND):
                rows[name] = _Row(name if scorer.predicts else None, name, fitter.reports[name]["fit_seconds"])
        return model_set, rows


def _require(train: Dataset, tests: int) -> None:
    if not len(train.pairs) or not tests:
        raise InvalidInput("that split leaves nothing to train on, or nothing to test on: it needs more data")


def _rating_metrics(model_set: ModelSet, row: _Row, held: Interactions) -> Metrics:
    if not row.rating_model or not len(held):
        return {}
    # Asked for with its time, a rating would be predicted from those given seconds after it.
    return score_ratings(model_set.trained, row.rating_model, replace(held, times=np.full(len(held), np.nan))).metrics


def _visit_metrics(graded: Mapping[Kind, ListScores]) -> Metrics:
    """Return every metric for the first list of a visit, and nDCG for the lists within one."""
    first_list = graded[Kind.VISIT].metrics if Kind.VISIT in graded else {}
    return first_list | ({"ndcg_click": graded[Kind.CLICK].metrics["ndcg"]} if Kind.CLICK in graded else {})
