"""Koren's confidence c_ui: how much each rating counts in a loss."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from app.data.arrays import Floats, Stored
from app.data.dataset import Dataset

_USUAL_SHARE = 0.9  # of the ratings: the highest weight among these is the highest usual one
_MAX_OVER_USUAL = 5
_SAMPLE = 20_000  # ratings, for that quantile

ConfidenceSource = Annotated[
    Literal["weight", "events"],
    Field(description="`weight`, or `events` for weight × (1 + log(1 + the pair's event strength))."),
]


@dataclass(frozen=True)
class Confidence(Stored, tag="Confidence"):
    """Turns weights into confidences: in units of their mean in training, so that penalties suit any size.

    A weight counts for at most five times the 90th percentile. Otherwise a few huge ones would raise the mean until
    every other rating counted for nothing.
    """

    source: str
    unit: float
    highest: float = 1e5  # confidence; far beyond the default, rounding loses the prior from a row's equations

    @classmethod
    def learn(cls, data: Dataset, source: str) -> Self:
        raw = _raw(data, source)
        if not len(raw):
            return cls(source, 1.0)
        limit = _MAX_OVER_USUAL * np.quantile(raw[:: len(raw) // _SAMPLE + 1], _USUAL_SHARE, method="lower")
        unit = max(float(np.minimum(raw, limit).mean(dtype=np.float64)), 1e-20)
        return cls(source, unit, float(limit) / unit)

    def of(self, data: Dataset) -> Floats:
        """Return each rating's confidence."""
        weights = _raw(data, self.source)
        return np.minimum(weights if self.unit == 1 else weights / np.float32(self.unit), np.float32(self.highest))


def _raw(data: Dataset, source: str) -> Floats:
    weights = data.ratings.weights
    return weights * (1 + np.log1p(data.event_strengths())) if source == "events" else weights
