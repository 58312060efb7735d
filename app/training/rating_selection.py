"""Choosing the default rating model: candidates are fitted without some ratings, and judged on those."""

from dataclasses import dataclass, field

import numpy as np

from app.data.arrays import Array
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.evaluation import arrivals, splits
from app.evaluation.arrivals import NewRatings
from app.evaluation.calibration import NORMAL_HALF_WIDTH, calibrate
from app.evaluation.metrics import Estimate, clearly_worse, estimate, first_of_the_best
from app.evaluation.rating_metrics import score_ratings
from app.evaluation.stacking import Stack, stack
from app.models.blends.rating_blend import session_bias_columns
from app.ranking.intervals import Intervals, Shape
from app.ranking.model_set import BASELINE, RATING_BLEND, ModelSet
from app.training.fit import Fitter, baseline_of, blend
from app.training.plan import TrainingPlan
from app.training.selection_result import Findings


@dataclass(frozen=True)
class RatingChoice:
    model: str | None
    blend: Stack | None = None
    interval_shape: Shape = field(default_factory=Shape)
    interval_factors: dict[str, float] = field(default_factory=dict)
    squared_error: Estimate | None = None
    baseline_squared_error: Estimate | None = None
    known_squared_error: Estimate | None = None
    arrivals: NewRatings | None = None
    findings: Findings = field(default_factory=lambda: Findings({}, {}, []))


def select_rating_model(
    data: Dataset, plan: TrainingPlan, fitter: Fitter, progress: tuple[float, float], earlier: Interactions | None
) -> RatingChoice:
    """Choose the default and calibrate the intervals. With nothing held out, the preferred model is the default.

    `earlier` is the live version's ratings. They change no choice: those that came since are also measured apart.
    """
    if not len(data.ratings):
        return RatingChoice(None)
    configs = {name: config for name, config in plan.configs.items() if config.predicts_ratings}
    preferred = next((name for name in plan.eligible if name in configs), BASELINE)
    if not plan.validate:
        return RatingChoice(preferred)
    split = splits.for_ratings(data)
    train, held, judged, random = split
    if np.count_nonzero(random) < splits.MIN_HELD_RATINGS:
        return RatingChoice(preferred, interval_factors=dict.fromkeys(configs, NORMAL_HALF_WIDTH * data.spread))

    fitter.phase("trying", *progress, len(configs))
    scorers = {name: each for name, each in fitter.fit(configs, train, plan.required).items() if each.predicts}
    batch, users = ModelSet(train, scorers, BASELINE, BASELINE).trained, held.rows()
    errors = {name: score_ratings(batch, name, held).errors for name in scorers}

    def losses(name: str) -> Array:
        return errors[name][judged] ** 2

    offered = [name for name in plan.eligible if name in scorers]
    default = first_of_the_best({name: losses(name) for name in offered}, users[judged]) if offered else BASELINE
    baseline, chosen_blend, faults = baseline_of(scorers), None, []
    if RATING_BLEND in plan.blends:
        # Both parts teach the weights, since the one blend answers with and without `at`.
        raw = {name: scorers[name].predict(train, users, held.columns, held.times) for name in (*offered, BASELINE)}
        found = stack(raw, session_bias_columns(train, baseline.item_bias, users, held.times), held.values, default)
        if found.weights and len(found.weights) + len(found.corrections) > 1:
            scorers[RATING_BLEND] = blend(scorers, found)
            errors[RATING_BLEND] = blended = score_ratings(batch, RATING_BLEND, held).errors
            helps = blended @ blended < errors[default] @ errors[default]
            if helps and not clearly_worse(losses(RATING_BLEND), losses(default), users[judged], 0):
                default, chosen_blend = RATING_BLEND, found
            else:
                del errors[RATING_BLEND]
    if clearly_worse(losses(default), losses(BASELINE), users[judged], 0 if plan.ratings_fall_back else 0.04):
        if plan.ratings_fall_back:
            default = BASELINE
        else:
            faults.append(f"{default} predicts ratings clearly worse than the baseline")

    shape, factors = calibrate(baseline, split, errors, default)
    calibrated = ModelSet(train, scorers, default, BASELINE, Intervals.of(train, baseline, shape, factors)).trained
    metrics = {name: score_ratings(calibrated, name, held.select(judged)).metrics for name in errors}
    # The quality check looks for bad data, and only the random part is a fair sample of all the data.
    sampled = errors[default][random]
    known, new = (None, None) if earlier is None else arrivals.measure(held.select(random), sampled, earlier)
    return RatingChoice(
        default,
        chosen_blend,
        shape,
        factors,
        squared_error=estimate(sampled**2, users[random]),
        baseline_squared_error=estimate(errors[BASELINE][random] ** 2, users[random]),
        known_squared_error=known,
        arrivals=new,
        findings=Findings(metrics, {}, faults),
    )
