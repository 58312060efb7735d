"""Turns histories into users whom the models can score."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array
from app.data.dataset import Dataset
from app.data.event_log import PLAIN_LIKE, EventLog, LoggedType, no_events
from app.data.sparse import Interactions, no_entries
from app.ranking.model_set import ModelSet, UserBatch
from app.ranking.user_context import UserContext

LONG_HISTORY = 5000
"""Entries. Past this, folding in and scoring take long enough to be worth a thread."""
_LONG_BATCH = 15_000  # entries that may be folded in at once on the event loop

_Entry = tuple[int, int, float, float, float]
"""A row and an item; then a rating's value, weight and time, or an event's weight, time and type."""


class Visit(NamedTuple):
    """A user, and the items that a request adds to their history: each with a rating, or with None for a like."""

    user: UserContext
    more: Sequence[tuple[int, float | None]]


def batch_of(model_set: ModelSet, histories: Dataset) -> UserBatch:
    """Make a batch of those users, without the items that are newer than the models."""
    return UserBatch(model_set, histories.resized(model_set.data.n_items))


def contexts_of(model_set: ModelSet, histories: Dataset) -> list[UserContext]:
    """Return a context for each row. They share a batch, since folding in costs about the same for one or many."""
    rows, lengths = range(histories.n_users), (histories.ratings.row_counts + histories.log.row_counts).tolist()
    if len(rows) > 1 and (max(lengths) > LONG_HISTORY or sum(lengths) > _LONG_BATCH):
        return [contexts_of(model_set, _alone(histories, row))[0] for row in rows]
    batch = batch_of(model_set, histories)
    return [UserContext.of(batch, row, histories) for row in rows]


def _alone(histories: Dataset, row: int) -> Dataset:
    """Copy one row, since a slice would keep the whole batch in memory for as long as this row is cached."""
    return histories.take_users(np.array([row]))


def contexts_after(model_set: ModelSet, visits: Sequence[Visit], now: float) -> list[UserContext]:
    """Return each visit's user, with the visit added to their history just after `now`."""
    trained, types = model_set.data, {PLAIN_LIKE: 0}
    ratings: list[_Entry] = []
    events: list[_Entry] = []
    for row, (user, more) in enumerate(visits):
        rated, logged = _stored_entries(user, row, types)
        # Timed from the data and not by the clock, so that a request always gets the same list.
        start = float(np.nan_to_num(np.fmax(user.history.presents.item(user.row), now)))
        for step, (item, rating) in enumerate(more, 1):
            if rating is None:
                logged.append((row, item, 1, start + step, types[PLAIN_LIKE]))
            else:
                rated[item] = row, item, rating, 1, start + step
        ratings += rated.values()
        events += logged
    shape = len(visits), max([trained.n_items, *(entry[1] + 1 for entry in chain(ratings, events))])
    matrix = Interactions.from_pairs(shape, *_columns(ratings)) if ratings else no_entries(*shape)
    log = EventLog.from_events(shape, *_columns(events), list(types)) if events else no_events(*shape)
    features = trained.user_features.listing([user.history.user_features.of(user.row) for user, _ in visits])
    return contexts_of(model_set, trained.for_users(matrix, log, features))


def _stored_entries(
    user: UserContext, row: int, types: dict[LoggedType, int]
) -> tuple[dict[int, _Entry], list[_Entry]]:
    """Return the user's ratings by item, and their events, as entries of `row`. New types are added to `types`."""
    ratings, log = user.history.ratings, user.history.log
    rated, logged = ratings.span(user.row), log.span(user.row)
    if rated.start == rated.stop and logged.start == logged.stop:
        return {}, []
    of_ratings = (each[rated].tolist() for each in (ratings.columns, ratings.values, ratings.weights, ratings.times))
    of_events = (each[logged].tolist() for each in (log.columns, log.values, log.times))
    codes = [types.setdefault(log.types[code], len(types)) for code in log.codes[logged].tolist()]
    return {entry[1]: entry for entry in zip(repeat(row), *of_ratings)}, list(zip(repeat(row), *of_events, codes))


def _columns(entries: list[_Entry]) -> tuple[Array, Array, Array, Array, Array]:
    cells = np.fromiter(chain.from_iterable(entries), np.float64)
    return cells[::5], cells[1::5], cells[2::5], cells[3::5], cells[4::5]
