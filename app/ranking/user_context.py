"""The user whom a list is for."""

from typing import NamedTuple, Self

import numpy as np

from app.data.arrays import Numbers
from app.data.dataset import Dataset
from app.ranking.model_set import UserBatch


class UserContext(NamedTuple):
    batch: UserBatch
    row: int  # in the batch
    history: Dataset  # the batch's data, or the same with items that are newer than the models
    seen: Numbers  # every item in the user's history
    modelled: bool  # the models have learnt at least one of those

    @classmethod
    def of(cls, batch: UserBatch, row: int, history: Dataset | None = None) -> Self:
        trained, history = batch.model_set.data, history or batch.data
        seen = history.ratings.columns[history.ratings.span(row)]
        if len(history.events):
            seen = np.concatenate([seen, history.events.columns[history.events.span(row)]])
        known = seen if history.n_items == trained.n_items else seen[seen < trained.n_items]
        modelled = len(seen) > 0 if history is trained else bool(trained.active_items.take(known).any())
        return cls(batch, row, history, seen, modelled)
