"""Ratings and events as votes for or against items, which is how recent activity is counted."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Floats, Mask, Numbers, Offsets, Times
from app.data.dataset import Dataset
from app.data.event_log import EventLog
from app.data.feedback import Thresholds, rating_values
from app.data.sparse import Interactions, offsets_of

_DAY = 86_400
_UNDATED = -1e9  # as a day


class Votes(NamedTuple):
    """Each user's votes, with the values of the feedback policy: above 0 for, 0 for neither, and below 0 against."""

    indptr: Offsets
    items: Numbers
    values: Floats
    times: Times
    bought: Mask

    @property
    def columns(self) -> tuple[Array, ...]:
        return self.items, self.values, self.times, self.bought


def votes_of(data: Dataset) -> Votes:
    """Count each rating, and a user's first event of each type on each item and day: reloading a page is no trend."""
    return _votes(data.ratings, data.log, data.thresholds)


def _votes(ratings: Interactions, log: EventLog, thresholds: Thresholds) -> Votes:
    stances = rating_values(ratings.values, thresholds)
    rated = Votes(ratings.indptr, ratings.columns, stances, ratings.times, np.zeros(len(ratings), bool))
    if not len(log):
        return rated
    pairs, values = log.pair_keys(), log.type_values.take(log.codes)
    day_and_type = np.floor(np.fmax(log.times / _DAY, _UNDATED)) * len(log.types) + log.codes
    order = np.lexsort((day_and_type, pairs))
    pairs, day_and_type, firsts = pairs.take(order), day_and_type.take(order), np.ones(len(order), bool)
    firsts[1:] = (pairs[1:] != pairs[:-1]) | (day_and_type[1:] != day_and_type[:-1])
    order = order[firsts & (values[order] != 0)]
    indptr, bought = log.rows()[order].searchsorted(np.arange(log.n_rows + 1)), log.purchase_types[log.codes[order]]
    return _merged(rated, Votes(indptr, log.columns[order], values[order], log.times[order], bought))


def votes_of_users(data: Dataset, numbers: Array) -> Votes:
    """Return the votes of the users with those numbers, whether they are rows of the data, visitors or neither."""
    rows, visitors = data.rows_of(numbers), data.visitors
    of_rows = _votes(data.ratings.take_rows(rows), data.log.take_rows(rows), data.thresholds)
    if not len(visitors):
        return of_rows
    places = visitors.numbers.searchsorted(numbers.astype(np.int32))
    found = visitors.numbers.take(places, mode="clip") == numbers
    theirs = visitors.select(places[found])
    return _merged(of_rows, Votes(offsets_of(found), *theirs.votes))


def all_votes(data: Dataset) -> tuple[Array, ...]:
    """Return the items, values, times and purchase marks of everyone's votes, the visitors' too."""
    votes = votes_of(data).columns
    return tuple(map(np.append, votes, data.visitors.votes)) if len(data.visitors) else votes


def _merged(one: Votes, other: Votes) -> Votes:
    if not len(one.items) or not len(other.items):
        return one if len(one.items) else other
    rows = np.arange(len(one.indptr) - 1, dtype=np.int32)
    by_user = np.concatenate([rows.repeat(np.diff(each.indptr)) for each in (one, other)]).argsort(kind="stable")
    both = zip(one.columns, other.columns, strict=True)
    merged: list[Array] = [np.concatenate(each)[by_user] for each in both]
    return Votes(one.indptr + other.indptr, *merged)
