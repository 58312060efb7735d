"""Turns histories into users whom the models can score."""

import math
from collections.abc import Sequence
from copy import deepcopy
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from app.data.dataset import Dataset
from app.data.sparse import Interactions, no_entries
from app.ranking.model_set import ModelSet, UserBatch
from app.ranking.user_context import UserContext

LONG_HISTORY = 5000
"""Entries. Past this, folding in and scoring take long enough to be worth a thread."""
_LONG_BATCH = 15_000  # entries that may be folded in at once on the event loop

Entry = tuple[int, float, float, float]  # an item's number, a value, a weight and epoch seconds


class Visit(NamedTuple):
    """A user, and the items that a request adds to their history: each with a rating, or with None for a like."""

    user: UserContext
    more: Sequence[tuple[int, float | None]]


def batch_of(model_set: ModelSet, histories: Dataset) -> UserBatch:
    """Make a batch of those users, without the items that are newer than the models."""
    size = model_set.data.n_items
    if histories.n_items != size:
        ratings, events = histories.ratings.resized(size), histories.events.resized(size)
        histories = histories.for_users(ratings, events, histories.user_features)
    return UserBatch(model_set, histories)


def contexts_of(model_set: ModelSet, histories: Dataset) -> list[UserContext]:
    """Return a context for each row. They share a batch, since folding in costs about the same for one or many."""
    rows, lengths = range(histories.n_users), (histories.ratings.row_counts + histories.events.row_counts).tolist()
    if len(rows) > 1 and (max(lengths) > LONG_HISTORY or sum(lengths) > _LONG_BATCH):
        return [contexts_of(model_set, _alone(histories, row))[0] for row in rows]
    batch = batch_of(model_set, histories)
    return [UserContext.of(batch, row, histories) for row in rows]


def _alone(histories: Dataset, row: int) -> Dataset:
    """Copy one row, since a slice would keep the whole batch in memory for as long as this row is cached."""
    ratings, events = deepcopy((histories.ratings.only(row), histories.events.only(row)))
    return histories.for_users(ratings, events, histories.user_features.only(row))


def contexts_after(model_set: ModelSet, visits: Sequence[Visit]) -> list[UserContext]:
    """Return each visit's user, with the visit added to their history."""
    trained = model_set.data
    ratings, events = zip(*map(_entries_after, visits), strict=True)
    n_items = max([trained.n_items, *(row[-1][0] + 1 for row in (*ratings, *events) if row)])
    features = trained.user_features.listing([each.history.user_features.of(each.row) for each, _ in visits])
    return contexts_of(model_set, trained.for_users(_matrix(ratings, n_items), _matrix(events, n_items), features))


def _entries_after(visit: Visit) -> tuple[list[Entry], list[Entry]]:
    data, row = visit.user.history, visit.user.row
    ratings, events = _entries(data.ratings, row), _entries(data.events, row)
    # Timed from the data and not by the clock, so that a request always gets the same list.
    start = 0.0 if math.isnan(present := data.presents.item(row)) else present
    for step, (item, rating) in enumerate(visit.more, 1):
        if rating is None:
            events[item] = item, (events[item][1] if item in events else 0) + 1, 1, start + step
        else:
            ratings[item] = item, rating, 1, start + step
    return sorted(ratings.values()), sorted(events.values())


def _entries(matrix: Interactions, row: int) -> dict[int, Entry]:
    span = matrix.span(row)
    if span.start == span.stop:
        return {}
    columns = (each[span].tolist() for each in (matrix.columns, matrix.values, matrix.weights, matrix.times))
    return {entry[0]: entry for entry in zip(*columns, strict=True)}


def _matrix(rows: Sequence[list[Entry]], n_items: int) -> Interactions:
    if not any(rows):
        return no_entries(len(rows), n_items)
    cells = np.fromiter(chain.from_iterable(chain.from_iterable(rows)), np.float64)
    items, values, weights = cells[::4].astype(np.int32), cells[1::4].astype(np.float32), cells[2::4].astype(np.float32)
    return Interactions(np.array([0, *accumulate(map(len, rows))]), items, values, n_items, weights, cells[3::4].copy())
