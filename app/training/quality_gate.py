"""The quality check: does the new data look wrong, or have the defaults become worse at what they did before?

The live model is never scored, because it was trained on what is now held out. The figures that were recorded when
it was chosen stand in for it, and are compared with new ones only on the same ratings and the same users.
"""

import math

import numpy as np

from app.data.dataset import Dataset
from app.evaluation.metrics import NOTHING, Estimate, clearly_worse
from app.evaluation.replay_metrics import MIN_CASES
from app.evaluation.swapped_ids import looks_swapped
from app.training.plan import TrainingInput
from app.training.selection_result import Figures, Selection

_WORSE_RMSE = 1.08
_WORSE_NDCG = 0.5
_SMALL = 2000  # interactions: figures from fewer describe a site's first few users, or its trial data
_OUTGROWN = 1.5  # times the items: hits are then rarer for any model
_MIN_CORRELATION = 0.2  # a correlation with their predictions that random ratings do not reach
_NOTICEABLE_RMSE = 1.02


def swapped_ids(given: TrainingInput, live: Dataset) -> list[str]:
    """Say so if the new data has user and item swapped. This needs no model, so even a refit can be checked."""
    if not looks_swapped(given.data, live, given.shared_ids):
        return []
    return ["the data that came since the live version seems to have user and item swapped"]


def regressions(new: Selection, live: Selection, check_lists: bool) -> list[str]:
    """Say where the new selection's figures show bad ratings, or defaults that are clearly worse than the live ones."""
    now, then = new.figures, live.figures
    faults = _random_ratings(now, then)
    if then.interactions >= _SMALL:
        faults += _worse_predictions(now, then)
        if check_lists and (new.once or new.named == live.named):
            faults += _worse_lists(now, then)
    return faults


def _random_ratings(now: Figures, then: Figures) -> list[str]:
    """New ratings look random if they do not follow their predictions, and scatter enough to raise the whole error.

    Ratings by new users of new items cannot be predicted either, but they scatter no more than earlier ones.
    """
    new, recorded = now.arrivals, then.squared_error
    if not (new and recorded and then.variance and now.scale == then.scale):
        return []
    predictable = new.correlation.mean > _MIN_CORRELATION and new.correlation.exceeds(NOTHING)
    scattered = new.squared_error.exceeds(Estimate(max(then.variance, recorded.mean), 0), _WORSE_RMSE**2)
    noticeable = new.share * (new.squared_error.mean - recorded.mean) > (_NOTICEABLE_RMSE**2 - 1) * recorded.mean
    if predictable or not (scattered and noticeable):
        return []
    return [f"the ratings that came since the live version look random: {_errors(new.squared_error, recorded)}"]


def _worse_predictions(now: Figures, then: Figures) -> list[str]:
    known, recorded = now.known_squared_error, then.squared_error
    if known and recorded and then.variance and known.exceeds(recorded, _WORSE_RMSE**2):
        return [f"the ratings that the live version had are predicted worse: {_errors(known, recorded)}"]
    return []


def _errors(now: Estimate, then: Estimate) -> str:
    return f"their RMSE is {math.sqrt(now.mean):.3g}, against {math.sqrt(then.mean):.3g} for the live version"


def _worse_lists(now: Figures, then: Figures) -> list[str]:
    users = now.ndcg_by_user.keys() & then.ndcg_by_user.keys()
    if len(users) < MIN_CASES or now.ordered != then.ordered or now.items >= _OUTGROWN * then.items:
        return []
    new, old = (np.array([each.ndcg_by_user[user] for user in users]) for each in (now, then))
    if not clearly_worse(-new, -old, None, _WORSE_NDCG):
        return []
    return [f"lists for the same users score {new.mean():.3g} (nDCG@10), against {old.mean():.3g} for the live version"]


def rejection(faults: list[str]) -> str:
    return (
        f"Rejected: {'; '.join(faults)}. The live version stays. If bad data came in, undo its import, or take it out "
        "with DELETE /admin/ratings or /admin/events; to publish anyway, retrain with force."
    )
