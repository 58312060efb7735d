"""Running every model once, so that no request waits for a kernel to compile or load."""

import numpy as np

from app.ranking.ensemble import Audience, Ensemble
from app.ranking.lists import rank
from app.ranking.predictions import predict


def rehearse(ensemble: Ensemble) -> None:
    data = ensemble.data
    audience = Audience(ensemble, data.only(int(np.argmax(data.ratings.row_counts + data.events.row_counts > 0))))
    first = np.zeros(1, np.int32)
    for name, scorer in ensemble.scorers.items():
        rank(audience, name, 0, np.ones(data.n_items, bool), 1)
        scorer.similar(0)
        audience.scorer(name).explain(audience.data, 0, first)
        if scorer.predicts:
            predict(audience, name, first, first, np.full(1, np.nan))
            audience.scorer(name).explain_rating(audience.data, 0, first)
