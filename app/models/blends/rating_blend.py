"""A weighted sum of rating models, and of the user's session bias."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers, Times
from app.data.dataset import Dataset
from app.kernels.blends.session_bias import SPANS, session_biases
from app.models.base import Scorer


@dataclass(frozen=True, eq=False)
class RatingBlend(Scorer, tag="RatingBlend"):
    """r̂ = offset + Σ w_m r̂_m + session bias. The first member weighs most, and answers whatever is not a rating.

    Ratings given close together in time err in the same direction. The session bias is how far the user's ratings
    near `at` lie from their usual level, over several spans of time; without `at` it is zero.
    """

    stored_as: ClassVar = {"session_weights": "mood_weights"}

    members: tuple[Scorer, ...]
    weights: Floats
    offset: float
    session_weights: Floats  # one per span, or none
    item_bias: Floats  # the baseline's

    @property
    def predicts(self) -> bool:
        return True

    @property
    def knows_cold_users(self) -> bool:
        return self.members[0].knows_cold_users

    @property
    def knows_cold_items(self) -> bool:
        return self.members[0].knows_cold_items

    def places_items(self, data: Dataset, items: Numbers) -> Mask:
        return self.members[0].places_items(data, items)

    def fold_in(self, data: Dataset) -> Self:
        return replace(self, members=tuple(member.fold_in(data) for member in self.members))

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        ratings = self.weights.dot([member.predict(data, users, items, at) for member in self.members])
        if len(self.session_weights):
            ratings += session_biases(
                data.ratings.arrays, data.ratings.times, self.item_bias, self.session_weights, users, at
            )
        return ratings + self.offset  # type: ignore[no-any-return]

    def similar(self, item: int) -> Floats | None:
        return self.members[0].similar(item)

    def taste_vectors(self, items: Numbers) -> Floats | None:
        return self.members[0].taste_vectors(items)

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        own, shares = self.members[0].explain_rating(data, user, items)
        return own, shares * self.weights[0]


def session_bias_columns(data: Dataset, item_bias: Floats, users: Numbers, at: Times) -> Array:
    """Return the session bias over each span of time, for learning their weights."""
    given = data.ratings.arrays, data.ratings.times, item_bias
    return np.column_stack([session_biases(*given, unit, users, at) for unit in np.eye(len(SPANS), dtype=np.float32)])
