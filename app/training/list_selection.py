"""Choosing the default list model: candidates are fitted without some interactions, and judged on those."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from app.data.arrays import Numbers
from app.data.sparse import Interactions
from app.evaluation import splits
from app.evaluation.list_metrics import eval_users, max_eval_users, score_lists
from app.evaluation.metrics import Estimate, clearly_worse, estimate, first_of_the_best
from app.evaluation.order import is_ordered
from app.ranking.model_set import LIST_BLEND, POPULAR, ModelSet
from app.ranking.pipeline import ListPipeline
from app.training.fit import Fitter
from app.training.list_blending import learn_recipe, relearn
from app.training.plan import Budget, TrainingInput, TrainingPlan
from app.training.selection_result import Findings

_MIN_EVAL_USERS = 15  # fewer would show nothing


@dataclass(frozen=True)
class ListChoice:
    model: str
    blend: dict[str, Any] | None = None  # the settings of `list_blend`, if that is the model
    ordered: bool = False  # whether the held-out interactions were the latest
    ndcg: Estimate | None = None
    findings: Findings = field(default_factory=lambda: Findings({}, {}, []))


def select_list_model(
    given: TrainingInput, plan: TrainingPlan, fitter: Fitter, progress: tuple[float, float], rating_model: str | None
) -> ListChoice:
    """Choose the default. With nothing held out it is the preferred list model, or failing that the rating model."""
    data = given.data
    rankers = [name for name in plan.eligible if not plan.configs[name].needs_ratings]
    preferred = next((name for name in (*rankers, rating_model, *plan.eligible) if name in plan.eligible), POPULAR)
    if not plan.validate:
        return ListChoice(preferred)
    most, blending, ordered = max_eval_users(data), LIST_BLEND in plan.blends, is_ordered(data)
    train, parts = splits.recent(data, ordered, 3 * most)
    samples = [eval_users(train, part, 2 * most) for part in parts]
    # A blend learns from one half of the users, and everything is judged on the other.
    panels = [users[::2] if blending else users[:most] for users in samples]
    if len(panels[0]) < _MIN_EVAL_USERS:
        left_out = {LIST_BLEND: "too few users have a history that could be held out"} if blending else {}
        return ListChoice(preferred, ordered=ordered, findings=Findings({}, left_out, []))

    configs = {name: config for name, config in plan.configs.items() if not config.needs_ratings or name == preferred}
    fitter.phase("trying", *progress, len(configs) + blending)
    scorers = fitter.fit(configs, train, plan.required)
    learnt = None
    if blending:
        with fitter.step(LIST_BLEND, required=False) as context:
            held = _of_users(parts, [users[1::2] for users in samples])
            learnt = learn_recipe(train, held, context, *Budget.of(train))
    if learnt:
        scorers[LIST_BLEND] = learnt.blend
        fitter.reports[LIST_BLEND]["settings"] = learnt.recipe.model_dump(mode="json")

    pipeline = ListPipeline.of(ModelSet(train, scorers, None, POPULAR), given.catalogue)
    judged = [(part, users) for part, users in zip(parts, panels, strict=True) if len(users) >= _MIN_EVAL_USERS]
    scores = {name: [score_lists(pipeline, name, *each) for each in judged] for name in scorers}
    metrics = {
        name: few.metrics | ({"ndcg_time": stretch[0].metrics["ndcg"]} if stretch else {})
        for name, (few, *stretch) in scores.items()
    }

    # Each part counts in units of its best result, so that the easier one does not decide alone.
    units = [max(1e-9, *(each[part].metrics["ndcg"] for each in scores.values())) for part in range(len(judged))]
    losses = {
        name: np.concatenate([-part.ndcg / unit for part, unit in zip(each, units, strict=True)])
        for name, each in scores.items()
    }
    offered, faults = [name for name in (LIST_BLEND, *plan.eligible) if name in scorers], []
    default = first_of_the_best({name: losses[name] for name in offered}) if offered else POPULAR
    if clearly_worse(losses[default], losses[POPULAR], None, 0 if plan.lists_fall_back else 0.1):
        if plan.lists_fall_back:
            default = POPULAR
        else:
            faults.append(f"the lists of {default} are clearly worse than showing the most popular")
    blend = None
    if learnt and default == LIST_BLEND:
        if any(len(users) < 2 * most for users in samples):  # too few to spare half of them for good
            learnt = relearn(learnt, train, _of_users(parts, samples))
        blend = learnt.recipe.model_dump(mode="json")
    findings = Findings(metrics, learnt.left_out if learnt else {}, faults)
    return ListChoice(default, blend, ordered, estimate(scores[default][0].ndcg), findings)


def _of_users(parts: list[Interactions], samples: list[Numbers]) -> list[Interactions]:
    return [part.select(np.isin(part.rows(), users)) for part, users in zip(parts, samples, strict=True)]
