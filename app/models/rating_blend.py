"""A weighted sum of rating models."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.data.arrays import Floats, Numbers, Times
from app.data.dataset import Dataset
from app.models.base import Scorer


@dataclass(frozen=True, eq=False)
class RatingBlend(Scorer):
    """r̂ = offset + Σ w_m r̂_m. The first member weighs most, and answers whatever is not a rating."""

    members: tuple[Scorer, ...]
    weights: tuple[float, ...]
    offset: float

    @property
    def predicts(self) -> bool:
        return True

    @property
    def knows_cold_users(self) -> bool:
        return self.members[0].knows_cold_users

    @property
    def knows_cold_items(self) -> bool:
        return self.members[0].knows_cold_items

    def fold_in(self, data: Dataset) -> Self:
        return replace(self, members=tuple(member.fold_in(data) for member in self.members))

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        parts = [member.predict(data, users, items, at) for member in self.members]
        return np.asarray(np.dot(self.weights, parts) + self.offset, np.float32)

    def similar(self, item: int) -> Floats | None:
        return self.members[0].similar(item)

    def taste_vectors(self, items: Numbers) -> Floats | None:
        return self.members[0].taste_vectors(items)

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        own, shares = self.members[0].explain_rating(data, user, items)
        return own, shares * np.float32(self.weights[0])
