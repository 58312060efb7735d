"""Users' histories as serving reads them from the store."""

import math

import numpy as np

from app.data.dataset import Dataset
from app.data.sparse import no_entries
from app.store import state
from app.store.feeds import interactions
from app.store.feeds.histories import histories

UNTRAINED = Dataset.of(no_entries(1, 1)), 0


def train(database):
    """Return what a version would hold: the data, and the sequence at which it was read."""
    with database.reading() as transaction:
        return interactions.dataset(transaction), state.get(transaction).sequence


def read(database, numbers, trained=UNTRAINED):
    return database.look_up(histories(database.dialect, numbers, *trained)).data


def entries(data):
    """Return the ratings and the events in a form that compares."""
    ratings, log = data.ratings, data.log

    def rows(matrix, *more):
        times = np.nan_to_num(matrix.times, nan=-math.inf)
        columns = (each.tolist() for each in (matrix.rows(), times, matrix.columns, matrix.values))
        return list(zip(*columns, *more, strict=True))

    types = [(each.name, each.sign, each.hidden_days) for each in map(log.types.__getitem__, log.codes)]
    events = rows(log, types)
    assert [each[:3] for each in events] == sorted(each[:3] for each in events)
    return rows(ratings, ratings.weights.tolist()), sorted(events)
