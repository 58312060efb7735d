"""What model selection returns: the choices, which later runs fit again, and the findings, which are reported."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from app.evaluation.arrivals import NewRatings
from app.evaluation.metrics import Estimate, Metrics
from app.evaluation.replay_report import ReplayReport
from app.evaluation.stacking import Stack
from app.ranking.intervals import Shape
from app.ranking.model_set import POPULAR

ModelSpecs = dict[str, dict[str, Any]]  # model names to settings

STORED_AS = "recipe"  # the key of the selection in a version's record


class Figures(BaseModel):
    """The defaults' held-out results, and what a later result must share with them to be comparable."""

    model_config = ConfigDict(frozen=True)

    scale: tuple[float, float]
    interactions: int
    items: int
    ordered: bool = False
    squared_error: Estimate | None = None
    baseline_squared_error: Estimate | None = None
    variance: float = 0  # of all ratings
    known_squared_error: Estimate | None = None  # on the ratings that the live version had
    arrivals: NewRatings | None = None  # the others
    ndcg_by_user: dict[str, dict[int, float]] = {}  # by model and then by user number, on their last few choices


class Selection(BaseModel):
    """The chosen models and their settings. A version stores this as JSON, so a new field needs a default."""

    model_config = ConfigDict(frozen=True)

    figures: Figures
    models: ModelSpecs = {}
    rating_model: str | None = None
    list_model: str = POPULAR
    rating_blend: Stack | None = None
    list_blend: dict[str, Any] | None = None
    ranker: dict[str, Any] | None = None  # the weights of its network
    interval_shape: Shape = Shape()
    interval_factors: dict[str, float] = {}

    # When and from what it was made, which tells when the next selection is due.
    decided: int = 0
    written: int = 0
    named: ModelSpecs | None = None
    added: ModelSpecs = {}
    once: bool = False  # made for one request's `only`

    @property
    def used(self) -> set[str]:
        """The models that the defaults are, or are made of."""
        members = self.rating_blend.weights if self.rating_blend else ()
        return {self.rating_model or self.list_model, self.list_model, *members}

    @classmethod
    def stored_in(cls, record: Mapping[str, Any]) -> Self | None:
        """Read a version's selection. None if another release wrote it in a form that this one cannot read."""
        try:
            return cls.model_validate(record.get(STORED_AS))
        except ValidationError:
            return None


class Findings(NamedTuple):
    """What trying the models showed."""

    metrics: dict[str, Metrics]  # by model, on held-out data
    left_out: dict[str, str]  # why, by model
    faults: list[str]  # where a default is clearly worse than the baseline or popularity
    replay: ReplayReport | None = None

    def merged(self, other: "Findings") -> "Findings":
        names = self.metrics | other.metrics
        metrics = {name: self.metrics.get(name, {}) | other.metrics.get(name, {}) for name in names}
        return Findings(
            metrics, self.left_out | other.left_out, self.faults + other.faults, self.replay or other.replay
        )
