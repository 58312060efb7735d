"""Predicted ratings: the model where it knows enough, the baseline where not, and always on the scale."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Floats, Numbers, Times
from app.data.dataset import UNKNOWN
from app.kernels.ranking.intervals import bounds
from app.ranking.model_set import BASELINE, Source, UserBatch


class PredictedRatings(NamedTuple):
    ratings: Floats
    sources: Array  # of Source
    low: Floats | None = None
    high: Floats | None = None


def predict(batch: UserBatch, model: str, users: Numbers, items: Numbers, at: Times) -> PredictedRatings:
    """Predict each pair. `users` are rows of the batch, and an item newer than the models counts as unknown."""
    data, trained, scorer = batch.data, batch.model_set.data, batch.scorer(model)
    items = np.where(items < data.n_items, items, np.int32(UNKNOWN))
    ratings = scorer.predict(data, users, items, at)
    sources = np.empty(len(users), object)
    sources[:] = batch.source
    user_ratings, item_ratings = data.ratings.row_counts[users], trained.ratings.column_counts[items]
    if np.count_nonzero(user_ratings * item_ratings) < len(users):
        cold_user, cold_item = user_ratings == 0, item_ratings == 0
        described = data.user_features.rows.row_counts[users] + data.events.row_counts[users] > 0
        unplaced = cold_user & ~(described & scorer.knows_cold_users)
        unplaced |= cold_item & ~scorer.places_items(trained, items)
        ratings[unplaced] = batch.scorer(BASELINE).predict(data, users[unplaced], items[unplaced], at[unplaced])
        sources[cold_user | cold_item] = "content"
        sources[unplaced] = "baseline"
    found = _on_scale(batch, model, ratings, users, items)
    return PredictedRatings(found[0], sources, *found[1:])


def predict_one(
    batch: UserBatch, model: str, user: int, item: int, at: float
) -> tuple[float, float | None, float | None, Source]:
    """The rating, the ends of its interval and its source, as `predict` gives them but with fewer NumPy calls."""
    data, rated = batch.data, batch.model_set.data.ratings
    users, items, moments = np.array((user,), np.int32), np.array((item,), np.int32), np.array((at,), np.float64)
    if item < rated.n_columns and rated.column_counts[item] and data.ratings.row_counts[user]:
        ratings = batch.scorer(model).predict(data, users, items, moments)
        rating, *ends = _on_scale(batch, model, ratings, users, items).ravel().tolist()
        source = batch.source
    else:
        found = predict(batch, model, users, items, moments)
        rating, *ends = (each.item() for each in (found.ratings, found.low, found.high) if each is not None)
        source = found.sources[0]
    low, high = ends or (None, None)
    return rating, low, high, source


def ratings_for(batch: UserBatch, row: int, model: str, items: Numbers) -> Floats:
    """Return the ratings that `predict` gives one user now, without the cost of intervals where all items are known."""
    trained = batch.model_set.data
    rows, at = np.empty(len(items), np.int32), np.empty(len(items))
    rows.fill(row)
    at.fill(np.nan)
    raters = trained.ratings.column_counts
    if not batch.data.ratings.row_counts[row] or max(items.tolist()) >= len(raters) or 0 in raters.take(items).tolist():
        return predict(batch, model, rows, items, at).ratings
    low, high = trained.scale
    return np.minimum(np.maximum(batch.scorer(model).predict(batch.data, rows, items, at), low), high)


def _on_scale(batch: UserBatch, model: str, ratings: Floats, users: Numbers, items: Numbers) -> Floats:
    """A row of ratings and, if the model has an interval, a row for each of its ends."""
    if (intervals := batch.intervals) and (terms := intervals.terms.get(model)):
        return bounds(ratings, users, items, intervals.user_widths, intervals.item_widths, terms)
    low, high = batch.model_set.data.scale
    return np.minimum(np.maximum(ratings, low), high)[None]


def rounded(values: Floats, decimals: int = 4) -> list[float]:
    """Round for a reply, dropping the digits that float32 never had."""
    return values.astype(np.float64).round(decimals).tolist()  # type: ignore[no-any-return]
