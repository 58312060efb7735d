"""Predicted ratings: the model where it knows enough, the baseline where not, and always on the scale."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Floats, Numbers, Times
from app.data.dataset import UNKNOWN
from app.ranking.ensemble import BASELINE, Audience


class Predictions(NamedTuple):
    ratings: Floats
    sources: Array  # of Source
    low: Floats | None = None
    high: Floats | None = None


def predict(audience: Audience, model: str, users: Numbers, items: Numbers, at: Times) -> Predictions:
    """`users` are rows of the audience. An item that is newer than the models counts as unknown."""
    data, trained, scorer = audience.data, audience.ensemble.data, audience.scorer(model)
    items = np.where(items < data.n_items, items, np.int32(UNKNOWN))
    ratings = scorer.predict(data, users, items, at)
    sources = np.empty(len(users), object)
    sources[:] = audience.source
    user_ratings, item_ratings = data.ratings.row_counts[users], trained.ratings.column_counts[items]
    if np.count_nonzero(user_ratings * item_ratings) < len(users):
        cold_user, cold_item = user_ratings == 0, item_ratings == 0
        beyond = (cold_user & (not scorer.knows_cold_users)) | (cold_item & (not scorer.knows_cold_items))
        ratings[beyond] = audience.scorer(BASELINE).predict(data, users[beyond], items[beyond], at[beyond])
        blank_user = cold_user & (data.user_features.rows.row_counts[users] + data.events.row_counts[users] == 0)
        sources[cold_user | cold_item] = "content"
        sources[beyond | blank_user | (items == UNKNOWN)] = "baseline"
    low, high = trained.scale
    return Predictions(np.minimum(np.maximum(ratings, low), high), sources)
