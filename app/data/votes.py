"""Ratings and events as votes for or against items, which is how recent activity is counted."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Floats, Numbers, Offsets, Times
from app.data.dataset import Dataset
from app.data.feedback import rating_values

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
    if not len(ratings):
        return logged
    by_user = np.concatenate([ratings.rows(), users]).argsort(kind="stable")
    both = (rated.items, logged.items), (rated.values, logged.values), (rated.times, logged.times)
    merged: list[Array] = [np.concatenate(each)[by_user] for each in both]
    return Votes(rated.indptr + logged.indptr, *merged)
