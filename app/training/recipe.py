"""What a contest decided. A version keeps it, so that later runs can fit the same again."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from app.evaluation.arrivals import Arrivals
from app.evaluation.metrics import Estimate, Metrics
from app.evaluation.stacking import Stack
from app.ranking.intervals import Shape
from app.ranking.model_set import POPULAR

ModelSpecs = dict[str, dict[str, Any]]  # model names to settings


class Figures(BaseModel):
    """The default's held-out results, and what a later result must share with them to be comparable."""

    scale: tuple[float, float]
    interactions: int
    items: int
    ordered: bool = False
    squared_error: Estimate | None = None
    baseline_squared_error: Estimate | None = None
    variance: float = 0  # of all ratings
    arrivals: Arrivals | None = None
    ndcg: Estimate | None = None


class Recipe(BaseModel):
    figures: Figures
    models: ModelSpecs = {}
    rating_model: str | None = None
    list_model: str = POPULAR
    rating_blend: Stack | None = None
    list_blend: dict[str, Any] | None = None
    interval_shape: Shape = Shape()
    interval_factors: dict[str, float] = {}
    reports: dict[str, dict[str, Any]] = {}  # of every model that was tried
    metrics: dict[str, Metrics] = {}
    left_out: dict[str, str] = {}
    faults: list[str] = []  # where the default is clearly worse than the baseline or popularity

    # The circumstances, which tell when the next contest is due.
    decided: int = 0
    written: int = 0
    named: ModelSpecs | None = None
    added: ModelSpecs = {}
    once: bool = False

    @property
    def used(self) -> set[str]:
        """The models that the defaults are, or are made of."""
        members = self.rating_blend.weights if self.rating_blend else ()
        return {self.rating_model or self.list_model, self.list_model, *members}

    @classmethod
    def recorded(cls, report: Mapping[str, Any]) -> "Recipe | None":
        """None if another release wrote it in a form that this one cannot read."""
        try:
            return cls.model_validate(report.get("recipe"))
        except ValidationError:
            return None
