"""Ratings and events as votes for or against items, which is how recent activity is counted."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Floats, Numbers, Offsets, Times
from app.data.dataset import Dataset
from app.data.feedback import rating_values
from app.data.sparse import offsets_of

_DAY = 86_400


class Votes(NamedTuple):
    """Each user's votes, with the values of the feedback policy: above 0 for, 0 for neither, and below 0 against."""

    indptr: Offsets
    items: Numbers
    values: Floats
    times: Times


def votes_of(data: Dataset) -> Votes:
    """Count each rating, and a user's first event of each type on each item and day: reloading a page is no trend."""
    ratings, log = data.ratings, data.log
    rated = Votes(ratings.indptr, ratings.columns, rating_values(ratings.values, data.thresholds), ratings.times)
    if not len(log):
        return rated
    pairs, days, values = log.pair_keys(), np.nan_to_num(log.times // _DAY, nan=-1e9), log.type_values[log.codes]
    order = np.lexsort((log.codes, days, pairs))
    firsts = np.ones(len(order), bool)
    firsts[1:] = (np.diff(pairs[order]) != 0) | (np.diff(days[order]) != 0) | (np.diff(log.codes[order]) != 0)
    order = order[firsts & (values[order] != 0)]
    users = log.rows()[order]
    logged = Votes(users.searchsorted(np.arange(log.n_rows + 1)), log.columns[order], values[order], log.times[order])
    return _merged(rated, logged)


def votes_of_users(data: Dataset, numbers: Array) -> Votes:
    """Return the votes of the users with those numbers, whether they are rows of the data, visitors or neither."""
    of_rows, visitors = votes_of(data.take_users(data.rows_of(numbers))), data.visitors
    if not len(visitors):
        return of_rows
    places = visitors.numbers.searchsorted(numbers.astype(np.int32))
    found = visitors.numbers.take(places, mode="clip") == numbers
    theirs = visitors.select(places[found])
    return _merged(of_rows, Votes(offsets_of(found), theirs.items, theirs.values, theirs.times))


def all_votes(data: Dataset) -> tuple[Numbers, Floats, Times]:
    """Return the items, values and times of everyone's votes, the visitors' too."""
    (_, items, values, times), visitors = votes_of(data), data.visitors
    if not len(visitors):
        return items, values, times
    return np.append(items, visitors.items), np.append(values, visitors.values), np.append(times, visitors.times)


def _merged(one: Votes, other: Votes) -> Votes:
    if not len(one.items) or not len(other.items):
        return one if len(one.items) else other
    rows = np.arange(len(one.indptr) - 1, dtype=np.int32)
    by_user = np.concatenate([rows.repeat(np.diff(each.indptr)) for each in (one, other)]).argsort(kind="stable")
    both = (one.items, other.items), (one.values, other.values), (one.times, other.times)
    merged: list[Array] = [np.concatenate(each)[by_user] for each in both]
    return Votes(one.indptr + other.indptr, *merged)
