"""The contest: candidates are fitted without some interactions, and judged on those."""

from collections.abc import Mapping

import numpy as np

from app.data.arrays import Array, Numbers
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.evaluation import arrivals, splits
from app.evaluation.calibration import NORMAL_HALF_WIDTH, calibrate
from app.evaluation.metrics import NOTHING, Estimate, Metrics, estimate, eval_users, score_lists, score_ratings
from app.evaluation.order import is_ordered
from app.evaluation.stacking import stack
from app.models.baselines.baseline import Baseline
from app.models.blends.rating_blend import session_bias_columns
from app.models.context import FitContext
from app.ranking.model_set import BASELINE, LIST_BLEND, POPULAR, RATING_BLEND, ModelSet
from app.training.fit import Fitter, baseline_of, blend, intervals_of
from app.training.list_blending import learn_recipe, relearn
from app.training.plan import LISTS_ONLY, Budget, Lineup
from app.training.recipe import Figures, Recipe

SHARE_OF_WORK = 0.55
_MIN_RATINGS, _MIN_EVAL_USERS = 30, 15  # fewer held out would show nothing


def contest(
    data: Dataset, lineup: Lineup, fitter: Fitter, validate: bool = True, earlier: Interactions | None = None
) -> Recipe:
    """Without `validate`, or with too little data, the defaults are the preferred of the eligible models.

    `earlier` is the live version's ratings. They change no choice: those that came since are also measured apart.
    """
    interactions = len(data.ratings) + len(data.events)
    recipe = Recipe(figures=Figures(scale=data.scale, interactions=interactions, items=data.n_items))
    able = [name for name in lineup.eligible if name in lineup.configs]
    if len(data.ratings):
        recipe.rating_model = next((name for name in able if name not in LISTS_ONLY), BASELINE)
    rankers = [name for name in able if not lineup.configs[name].needs_ratings]
    if validate and len(data.ratings):
        _judge_ratings(recipe, data, lineup, fitter, earlier)
    recipe.list_model = next(iter(rankers or [name for name in (recipe.rating_model, *able) if name in able]), POPULAR)
    if validate:
        _judge_lists(recipe, data, lineup, fitter)

    recipe.models = {
        name: config.model_dump(mode="json", exclude_unset=True)
        for name, config in lineup.configs.items()
        if name in lineup.kept | recipe.used and name not in fitter.failures
    }
    recipe.left_out |= lineup.left_out | fitter.failures
    recipe.reports = dict(fitter.reports)
    return recipe


def baseline_error(data: Dataset) -> Estimate | None:
    """The baseline's squared error on the contest's held-out ratings: a cheap sign that the data has changed."""
    train, held, _ = _rating_split(data)
    if len(held) < _MIN_RATINGS:
        return None
    audience = ModelSet(train, {BASELINE: Baseline().fit(train, FitContext())}, BASELINE, BASELINE).trained
    return estimate(score_ratings(audience, BASELINE, held).errors ** 2, held.rows())


def max_eval_users(data: Dataset) -> int:
    """How many users' lists to score: each costs a pass over the catalogue."""
    return int(np.clip(5e7 / data.n_items, 150, 1500))


def _rating_split(data: Dataset) -> splits.Split:
    """A fifth of a small store, a tenth of a middling one, and 50,000 ratings of a large one."""
    count = max(len(data.ratings), 1)
    return splits.random(data, min(0.2, max(0.1, 1000 / count), 50_000 / count))


def _judge_ratings(recipe: Recipe, data: Dataset, lineup: Lineup, fitter: Fitter, earlier: Interactions | None) -> None:
    train, held, _ = _rating_split(data)
    configs = {name: config for name, config in lineup.configs.items() if name not in LISTS_ONLY}
    if len(held) < _MIN_RATINGS:
        recipe.interval_factors = dict.fromkeys(configs, NORMAL_HALF_WIDTH * data.spread)
        return
    fitter.phase("trying", 0, 0.6 * SHARE_OF_WORK, len(configs))
    scorers = {name: each for name, each in fitter.fit(configs, train, lineup.required).items() if each.predicts}
    audience, users = ModelSet(train, scorers, BASELINE, BASELINE).trained, held.rows()
    errors = {name: score_ratings(audience, name, held).errors for name in scorers}
    offered = [name for name in lineup.eligible if name in scorers]
    default = _choose({name: errors[name] ** 2 for name in offered}, users) if offered else BASELINE

    baseline = baseline_of(scorers)
    if RATING_BLEND in lineup.blends:
        raw = {name: scorers[name].predict(train, users, held.columns, held.times) for name in (*offered, BASELINE)}
        found = stack(raw, session_bias_columns(train, baseline.item_bias, users, held.times), held.values, default)
        if found.weights and len(found.weights) + len(found.corrections) > 1:
            scorers[RATING_BLEND] = blend(scorers, found)
            blended = score_ratings(audience, RATING_BLEND, held).errors
            if blended @ blended < errors[default] @ errors[default]:
                default, errors[RATING_BLEND], recipe.rating_blend = RATING_BLEND, blended, found
    if _clearly_worse(errors[default] ** 2, errors[BASELINE] ** 2, users, 0 if lineup.falls_back else 0.04):
        if lineup.falls_back:
            default = BASELINE
        else:
            recipe.faults.append(f"{default} predicts ratings clearly worse than the baseline")

    recipe.rating_model, figures = default, recipe.figures
    recipe.interval_shape, recipe.interval_factors = calibrate(train, baseline, held, errors, default)
    calibrated = ModelSet(train, scorers, default, BASELINE, intervals_of(recipe, train, scorers)).trained
    recipe.metrics |= {name: score_ratings(calibrated, name, held).metrics for name in errors}
    figures.squared_error = estimate(errors[default] ** 2, users)
    figures.baseline_squared_error = estimate(errors[BASELINE] ** 2, users)
    figures.variance = float(data.ratings.values.var(dtype=np.float64))
    if earlier is not None:
        figures.arrivals = arrivals.measure(held, errors[default], earlier)


def _judge_lists(recipe: Recipe, data: Dataset, lineup: Lineup, fitter: Fitter) -> None:
    most, blending = max_eval_users(data), LIST_BLEND in lineup.blends
    recipe.figures.ordered = is_ordered(data)
    train, parts = splits.recent(data, recipe.figures.ordered, 3 * most)
    samples = [eval_users(train, part, 2 * most) for part in parts]
    # A blend learns from one half of the users, and everything is judged on the other.
    panels = [users[::2] if blending else users[:most] for users in samples]
    if len(panels[0]) < _MIN_EVAL_USERS:
        if blending:
            recipe.left_out[LIST_BLEND] = "too few users have a history that could be held out"
        return
    configs = {
        name: config for name, config in lineup.configs.items() if not config.needs_ratings or name == recipe.list_model
    }
    fitter.phase("trying", 0.6 * SHARE_OF_WORK, SHARE_OF_WORK, len(configs) + blending)
    scorers = fitter.fit(configs, train, lineup.required)
    learnt = None
    if blending:
        with fitter.step(LIST_BLEND, required=False) as context:
            held = _of_users(parts, [users[1::2] for users in samples])
            learnt = learn_recipe(train, held, context, *Budget.of(train))
    if learnt:
        scorers[LIST_BLEND] = learnt.blend
        fitter.reports[LIST_BLEND]["settings"] = learnt.recipe.model_dump(mode="json")
        recipe.left_out |= learnt.left_out

    audience = ModelSet(train, scorers, None, POPULAR).trained
    judged = [(part, users) for part, users in zip(parts, panels, strict=True) if len(users) >= _MIN_EVAL_USERS]
    scores = {name: [score_lists(audience, name, *each) for each in judged] for name in scorers}
    for name, (few, *stretch) in scores.items():
        later: Metrics = {"ndcg_time": stretch[0].metrics["ndcg"]} if stretch else {}
        recipe.metrics[name] = recipe.metrics.get(name, {}) | few.metrics | later

    # Each part counts in units of its best result, so that the easier one does not decide alone.
    units = [max(1e-9, *(each[part].metrics["ndcg"] for each in scores.values())) for part in range(len(judged))]
    losses = {
        name: np.concatenate([-part.ndcg / unit for part, unit in zip(each, units, strict=True)])
        for name, each in scores.items()
    }
    offered = [name for name in (LIST_BLEND, *lineup.eligible) if name in scorers]
    default = _choose({name: losses[name] for name in offered}) if offered else POPULAR
    if _clearly_worse(losses[default], losses[POPULAR], None, 0 if lineup.lists_fall_back else 0.1):
        if lineup.lists_fall_back:
            default = POPULAR
        else:
            recipe.faults.append(f"the lists of {default} are clearly worse than showing the most popular")
    recipe.list_model, recipe.figures.ndcg = default, estimate(scores[default][0].ndcg)
    if learnt and default == LIST_BLEND:
        if any(len(users) < 2 * most for users in samples):  # too few to spare half of them for good
            learnt = relearn(learnt, train, _of_users(parts, samples))
        recipe.list_blend = learnt.recipe.model_dump(mode="json")


def _of_users(parts: list[Interactions], samples: list[Numbers]) -> list[Interactions]:
    return [part.select(np.isin(part.rows(), users)) for part, users in zip(parts, samples, strict=True)]


def _choose(losses: Mapping[str, Array], users: Array | None = None) -> str:
    """The first whose loss is within one standard error of the lowest."""
    best = min(losses.values(), key=np.mean)
    return next(name for name in losses if not estimate(losses[name] - best, users).exceeds(NOTHING, errors=1))


def _clearly_worse(losses: Array, reference: Array, users: Array | None, margin: float) -> bool:
    """By more than that share of the reference, and then by more than chance."""
    return estimate(losses - reference - margin * np.abs(reference), users).exceeds(NOTHING)
