"""How much a pair's weight counts, on a scale that play counts and ratings share."""

from dataclasses import dataclass

import numpy as np

from app.data.arrays import Floats, Stored
from app.data.sparse import Interactions


@dataclass(frozen=True, eq=False)
class Strength(Stored):
    """s = log₂(1 + weight / median weight): 1 for a typical pair in any unit, and 10 for a thousand times that."""

    typical: float

    @classmethod
    def learn(cls, feedback: Interactions) -> "Strength":
        return cls((float(np.median(feedback.weights)) if len(feedback) else 0) or 1.0)

    def of(self, feedback: Interactions) -> Floats:
        return np.asarray(np.log2(1 + np.divide(feedback.weights, self.typical, dtype=np.float64)), np.float32)
