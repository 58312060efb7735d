"""The models that one run fitted, and the users whom they score."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from app.data.arrays import Stored
from app.data.dataset import UNKNOWN, Dataset
from app.data.sparse import Interactions
from app.errors import InvalidInput
from app.models.base import Scorer
from app.models.blends import (
    list_blend,  # noqa: F401 (no registry names them, and snapshots hold them)
    rating_blend,  # noqa: F401 (no registry names them, and snapshots hold them)
)
from app.ranking.activity import TrainedCounts
from app.ranking.intervals import Intervals
from app.ranking.placement import Placement
from app.ranking.ranker.network import Ranker
from app.ranking.tables import ScenarioTables

Source = Literal[
    "model", "fold_in", "content", "baseline", "popular", "trending", "orders", "history", "new", "request"
]

POPULAR = "popular"
BASELINE = "baseline"
RATING_BLEND = "rating_blend"
LIST_BLEND = "list_blend"


@dataclass(frozen=True, eq=False)
class ModelSet(Stored, tag="Ensemble"):
    """`scorers` always has `popular`, and `baseline` too if there are ratings."""

    data: Dataset
    scorers: dict[str, Scorer]
    rating_model: str | None
    list_model: str
    intervals: Intervals | None = None
    # These two follow from `data`. A snapshot holds them, so that API workers share them and need not derive them.
    pairs: Interactions | None = None
    counts: TrainedCounts | None = None
    placement: Placement | None = None  # of the catalogue as it was in training
    ranker: Ranker | None = None  # the second stage of `list_blend`
    tables: ScenarioTables = field(default_factory=ScenarioTables)

    @cached_property
    def trained_pairs(self) -> Interactions:
        return self.data.pairs if self.pairs is None else self.pairs

    @cached_property
    def trained_counts(self) -> TrainedCounts:
        return self.counts or TrainedCounts.of(self.data)

    @property
    def trained(self) -> "UserBatch":
        """The users as they were in training. Cached, it would be a cycle that keeps a replaced version mapped."""
        return UserBatch(self, self.data, "model", self.scorers)

    def for_lists(self, name: str | None) -> str:
        return self._choose(name or self.list_model, self.scorers, "make lists")

    def for_similar(self, name: str | None) -> str:
        return self._choose(name or self.similarity_models[0], self.similarity_models, "find similar items")

    def for_ratings(self, name: str | None) -> str:
        name = name or self.rating_model
        if name is None:
            raise InvalidInput(
                "no model can predict ratings, because the store held none to train on", "model_unavailable"
            )
        return self._choose(name, self.predictors, "predict ratings")

    @cached_property
    def predictors(self) -> list[str]:
        return [name for name, scorer in self.scorers.items() if scorer.predicts]

    @cached_property
    def similarity_models(self) -> list[str]:
        """Those that have a notion of likeness, the default first. With none, descriptions and popularity serve."""
        names = dict.fromkeys([self.list_model, *self.scorers])
        return [name for name in names if self.scorers[name].similar(UNKNOWN) is not None] or [POPULAR]

    @staticmethod
    def _choose(name: str, able: Collection[str], task: str) -> str:
        if name not in able:
            others = ", ".join(able) or "none"
            message = f"model: the live version has no {name[:64]!r} that can {task}; these can: {others}"
            raise InvalidInput(message, "model_unavailable")
        return name


@dataclass(eq=False)
class UserBatch:
    """The users that are the rows of `data`, with each model fitted or folded in to them."""

    model_set: ModelSet
    data: Dataset
    source: Source = "fold_in"
    _scorers: dict[str, Scorer] = field(default_factory=dict)

    def scorer(self, name: str) -> Scorer:
        if name not in self._scorers:
            # With a copy, so that what the data caches on the way does not stay as long as the batch.
            self._scorers[name] = self.model_set.scorers[name].fold_in(copy(self.data))
        return self._scorers[name]

    @cached_property
    def intervals(self) -> Intervals | None:
        trained = self.model_set.intervals
        return trained.fold_in(self.data) if trained and self.data is not self.model_set.data else trained
