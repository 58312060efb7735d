"""The quality check.

The live model is never scored, because it was trained on what is now held out. The figures that were recorded
when it was chosen stand in for it.
"""

import math

from app.evaluation.arrivals import Arrivals
from app.evaluation.metrics import NOTHING, Estimate
from app.training.selection_result import Selection

_WORSE_RMSE = 1.08
_WORSE_NDCG = 2
_SMALL = 2000  # interactions: figures from fewer describe a site's first few users, or its trial data
_OUTGROWN = 10  # times the interactions: the recorded error is then that of other data
_MIN_CORRELATION = 0.2  # a correlation with their predictions that random ratings do not reach
_NOTICEABLE_RMSE = 1.02


def regressions(new: Selection, live: Selection, check_lists: bool) -> list[str]:
    """Say where the new defaults are clearly worse than the figures recorded for the live ones."""
    return _rating_regressions(new, live) + (_list_regressions(new, live) if check_lists else [])


def _rating_regressions(new: Selection, live: Selection) -> list[str]:
    now, then, arrivals = new.figures, live.figures, new.figures.arrivals
    if not (now.squared_error and then.squared_error and then.variance and now.scale == then.scale):
        return []
    recorded = f"against {math.sqrt(then.squared_error.mean):.3g} for the live version"
    correlation = arrivals.correlation if arrivals else NOTHING
    genuine = correlation.mean > _MIN_CORRELATION and correlation.exceeds(NOTHING)
    if genuine and (then.interactions < _SMALL or now.interactions > _OUTGROWN * then.interactions):
        return []
    if now.squared_error.exceeds(then.squared_error, _WORSE_RMSE**2):
        return [f"the error on held-out ratings (RMSE) is {math.sqrt(now.squared_error.mean):.3g}, {recorded}"]
    if arrivals and not genuine and _add_noise(arrivals, then.squared_error, then.variance):
        error = math.sqrt(arrivals.squared_error.mean)
        return [f"the ratings that came since the live version look random: their RMSE is {error:.3g}, {recorded}"]
    return []


def _add_noise(arrivals: Arrivals, recorded: Estimate, variance: float) -> bool:
    """Whether the new ratings scatter more than earlier ones, and enough to raise the whole error.

    Ratings by new users of new items cannot be predicted either, but they scatter no more than before.
    """
    added = arrivals.share * (arrivals.squared_error.mean - recorded.mean)
    scattered = arrivals.squared_error.exceeds(Estimate(max(variance, recorded.mean), 0), _WORSE_RMSE**2)
    return scattered and added > (_NOTICEABLE_RMSE**2 - 1) * recorded.mean


def _list_regressions(new: Selection, live: Selection) -> list[str]:
    # A larger catalogue or another kind of hold-out makes hits rarer for any model.
    now, then = new.figures, live.figures
    alike = now.ordered == then.ordered and now.items < 1.5 * then.items and (new.once or new.named == live.named)
    if now.ndcg and then.ndcg and alike and then.interactions >= _SMALL and then.ndcg.exceeds(now.ndcg, _WORSE_NDCG):
        return [f"lists score {now.ndcg.mean:.3g} (nDCG@10), against {then.ndcg.mean:.3g} for the live version"]
    return []


def rejection(faults: list[str]) -> str:
    return (
        f"Rejected: {'; '.join(faults)}. The live version stays. If bad data came in, take it out with "
        "DELETE /admin/ratings; to publish anyway, retrain with force."
    )
