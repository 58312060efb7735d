"""Koren's confidence c_ui: how much each rating counts in a loss."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from app.data.arrays import Floats, Stored
from app.data.dataset import Dataset

_MAX_CONFIDENCE = np.float32(1e5)  # far beyond this, rounding loses the prior from a row's equations

ConfidenceSource = Annotated[
    Literal["weight", "events"],
    Field(description="`weight`, or `events` for weight × (1 + log(1 + the pair's event strength))."),
]


@dataclass(frozen=True)
class Confidence(Stored, tag="Confidence"):
    """Confidences in units of their mean in training, so that penalties suit weights of any size."""

    source: str
    unit: float

    @classmethod
    def learn(cls, data: Dataset, source: str) -> Self:
        raw = _raw(data, source)
        return cls(source, max(float(raw.mean(dtype=np.float64)), 1e-20) if len(raw) else 1.0)

    def of(self, data: Dataset) -> Floats:
        weights = _raw(data, self.source)
        return np.minimum(weights if self.unit == 1 else weights / np.float32(self.unit), _MAX_CONFIDENCE)


def _raw(data: Dataset, source: str) -> Floats:
    weights = data.ratings.weights
    return weights * (1 + np.log1p(data.event_strengths())) if source == "events" else weights
