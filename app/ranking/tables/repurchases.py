"""How readily each item is bought again, and after how long."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.data.arrays import Floats, Stored, run_starts
from app.data.dataset import Dataset
from app.kernels.ranking.scenarios import DAY

_USUAL_LOG_GAP = math.log(30)  # in days, until the store has seen an item bought again
_PRIOR_GAPS, _PRIOR_CHANCES = 3, 50
_RATE_POWER, _BUYERS_POWER = 0.7, 0.1


@dataclass(frozen=True, eq=False)
class Repurchases(Stored, tag="Repurchases"):
    """Both arrays are by item, and end with the store's own figure, which serves for any later item."""

    appeal: Floats  # grows with the share of its buyers' later shopping days on which it was bought again
    log_gaps: Floats  # the mean logarithm of the days between one customer's purchases of it

    @classmethod
    def fit(cls, data: Dataset) -> Self:
        log, size = data.log, data.n_items + 1
        types = log.purchase_types if log.purchase_types[log.codes].any() else log.strongest_types
        log = log.select(types[log.codes] & ~np.isnan(log.times))
        users, days = log.rows(), log.times // DAY
        trips = run_starts(users, days).cumsum()
        later_trips = trips[log.indptr[users + 1] - 1] - trips

        pairs = log.pair_keys()
        order = pairs.argsort(kind="stable")  # and so by time within a pair
        order = order[run_starts(pairs[order], trips[order])]
        items, first = log.columns[order], run_starts(pairs[order])
        if first.all():
            return cls(NO_REPURCHASES.appeal, NO_REPURCHASES.log_gaps)
        gaps = np.log(np.diff(days[order])[~first[1:]])
        repeats, buyers = np.bincount(items[~first], minlength=size), np.bincount(items[first], minlength=size)
        chances = np.bincount(items[first], later_trips[order[first]], size)
        rates = (repeats + _PRIOR_CHANCES * repeats.sum() / chances.sum()) / (chances + _PRIOR_CHANCES)
        log_gaps = (np.bincount(items[~first], gaps, size) + _PRIOR_GAPS * gaps.mean()) / (repeats + _PRIOR_GAPS)
        appeal = rates**_RATE_POWER * (buyers + 1) ** _BUYERS_POWER
        return cls(appeal.astype(np.float32), log_gaps.astype(np.float32))


NO_REPURCHASES = Repurchases(np.ones(1, np.float32), np.full(1, _USUAL_LOG_GAP, np.float32))
