"""How much a pair's weight counts, on a scale that play counts and ratings share."""

from dataclasses import dataclass

import numpy as np

from app.data.arrays import Floats, Stored
from app.data.sparse import Interactions, Sparse
from app.kernels.linear.strength import liked_strengths, strengths


@dataclass(frozen=True, eq=False)
class Strength(Stored, tag="Strength"):
    """s = log₂(1 + weight / median weight): 1 for a typical pair in any unit, and 10 for a thousand times that."""

    typical: float

    @classmethod
    def learn(cls, feedback: Interactions) -> "Strength":
        return cls((float(np.median(feedback.weights)) if len(feedback) else 0) or 1.0)

    def of(self, feedback: Interactions) -> Floats:
        return strengths(feedback.weights, self.typical)

    def of_likes(self, feedback: Interactions, unit: float) -> Sparse:
        """Return only the liked pairs, each with `unit` times its strength."""
        return Sparse(
            *liked_strengths(feedback.arrays, feedback.weights, self.typical, float(unit)), feedback.n_columns
        )
