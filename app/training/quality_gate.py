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
            faults += _worse_lists(new, live)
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


def _worse_lists(new: Selection, live: Selection) -> list[str]:
    """Compare the defaults. Unless the run chose its own models, the others that both tried must be worse too.

    A default that follows trends rightly stops listing what a user chose some time ago, where a plainer model does not.
    """
    now, then = new.figures.ndcg_by_user, live.figures.ndcg_by_user
    users = now.get(new.list_model, {}).keys() & then.get(live.list_model, {}).keys()
    alike = new.figures.ordered == live.figures.ordered and new.figures.items < _OUTGROWN * live.figures.items
    if len(users) < MIN_CASES or not alike:
        return []
    others = () if new.once else now.keys() & then.keys()
    pairs = [(now[new.list_model], then[live.list_model]), *((now[name], then[name]) for name in others)]
    scores = np.array([[[each[user] for user in users] for each in pair] for pair in pairs])
    if not all(clearly_worse(-after, -before, None, _WORSE_NDCG) for after, before in scores):
        return []
    after, before = scores[0].mean(axis=1)
    return [f"lists for the same users score {after:.3g} (nDCG@10), against {before:.3g} for the live version"]


def rejection(faults: list[str]) -> str:
    return (
        f"Rejected: {'; '.join(faults)}. The live version stays. If bad data came in, undo its import, or take it out "
        "with DELETE /admin/ratings or /admin/events; to publish anyway, retrain with force."
    )
