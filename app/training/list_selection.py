"""Choosing the default list model: candidates are fitted without the store's latest data, and judged on a replay."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from app.data.sparse import Interactions
from app.evaluation.list_metrics import max_eval_users
from app.evaluation.metrics import clearly_worse, first_of_the_best
from app.evaluation.order import is_ordered
from app.evaluation.replay import Case, Kind, Replay, make_replay
from app.evaluation.replay_metrics import (
    MIN_CASES,
    ReplayScores,
    ndcg_by_user,
    replay_metrics,
    replay_report,
    score_replay,
)
from app.evaluation.splits import draws
from app.ranking.model_set import LIST_BLEND, POPULAR, ModelSet
from app.ranking.pipeline import ListPipeline
from app.ranking.placement import Placement
from app.ranking.ranker.candidates import repeat_rates
from app.ranking.ranker.network import Ranker
from app.training.fit import Fitter
from app.training.list_blending import learn_recipe
from app.training.plan import Budget, TrainingInput, TrainingPlan
from app.training.ranker_training import choose_anchor, collect_examples, fit_network
from app.training.selection_result import Findings

_JUDGED_SHARE, _SMALL_JUDGED_SHARE = 0.25, 0.5  # of the users; the blend and the ranker learn from the others
_SMALL_REPLAY = 600  # cases
_CASES_PER_EVAL_USER = 3


@dataclass(frozen=True)
class ListChoice:
    model: str
    blend: dict[str, Any] | None = None  # the settings of `list_blend`, if that is the model
    ranker: dict[str, Any] | None = None  # and the weights of its ranker
    ordered: bool = False  # whether the held-out interactions were the latest
    ndcg_by_user: dict[str, dict[int, float]] = field(default_factory=dict)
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
    blending, ordered = LIST_BLEND in plan.blends, is_ordered(data)
    replay = make_replay(data, ordered, max_eval_users(data) * (_CASES_PER_EVAL_USER if blending else 1))
    taught, judged = _by_user(replay) if blending else ([], replay.cases)
    if len(judged) < MIN_CASES or not len(replay.train.feedback):
        left_out = {LIST_BLEND: "too few users have a history that could be held out"} if blending else {}
        return ListChoice(preferred, ordered=ordered, findings=Findings({}, left_out, []))

    train, catalogue = replay.train, given.catalogue
    configs = {name: config for name, config in plan.configs.items() if not config.needs_ratings or name == preferred}
    fitter.phase("trying", *progress, len(configs) + blending)
    placement = Placement.fit(train, catalogue.content) if catalogue else None
    model_set = ModelSet(train, fitter.fit(configs, train, plan.required), None, POPULAR, placement=placement)
    learnt, max_vote = None, 1 + sum(data.type_weights.values())
    if blending:
        with fitter.step(LIST_BLEND, required=False) as context:
            blend = learn_recipe(train, _liked_later(replay, taught, max_eval_users(data)), context, *Budget.of(train))
            blended, rates = (
                replace(model_set, scorers=model_set.scorers | {LIST_BLEND: blend.blend}),
                repeat_rates(train),
            )
            examples = collect_examples(replay, taught, ListPipeline.of(blended, catalogue), rates)
            learnt, model_set = blend, replace(blended, ranker=Ranker(fit_network(examples, max_vote), rates))
    if learnt:
        fitter.reports[LIST_BLEND]["settings"] = learnt.recipe.model_dump(mode="json")

    pipeline = ListPipeline.of(model_set, catalogue)
    scores = score_replay(replay, judged, pipeline, model_set.scorers)
    kinds = [kind for kind in (Kind.LAST, Kind.VISIT, Kind.CLICK) if len(scores.users.get(kind, ())) >= MIN_CASES]
    offered = [name for name in (LIST_BLEND, *plan.eligible) if name in model_set.scorers]
    default, faults = _best(scores, kinds, offered, plan.lists_fall_back)
    metrics = {name: replay_metrics(graded, kinds) for name, graded in scores.by_model.items() if kinds}
    findings = Findings(metrics, learnt.left_out if learnt else {}, faults, replay_report(scores, default))
    by_user = ndcg_by_user(scores, {default, *offered}, data)
    choice = ListChoice(default, ordered=ordered, ndcg_by_user=by_user, findings=findings)
    if not learnt or default != LIST_BLEND:
        return choice
    assert model_set.ranker
    unseen = collect_examples(replay, judged, pipeline, rates)
    # Now that it has been judged, the network may learn from all.
    network = replace(fit_network(examples + unseen, max_vote), anchor=choose_anchor(model_set.ranker.network, unseen))
    return replace(choice, blend=learnt.recipe.model_dump(mode="json"), ranker=network.as_json())


def _by_user(replay: Replay) -> tuple[list[Case], list[Case]]:
    """Split the cases into those to learn from and those to judge by, so that no user has both."""
    share = _SMALL_JUDGED_SHARE if len(replay.cases) < _SMALL_REPLAY else _JUDGED_SHARE
    judged = draws(replay.data.user_numbers, 5) < share
    return [case for case in replay.cases if not judged[case.user]], [
        case for case in replay.cases if judged[case.user]
    ]


def _liked_later(replay: Replay, cases: list[Case], max_users: int) -> list[Interactions]:
    """Return what the blend's weights learn from: known users' last few likes, and those of their later visits."""
    train, parts = replay.train, []
    for kind in (Kind.LAST, Kind.VISIT):
        own = [case for case in cases if case.kind is kind and train.feedback.row_counts[case.user]]
        users = np.unique([case.user for case in own])
        chosen = set(users[draws(users, 3).argsort()[:max_users]].tolist())
        keys = [
            case.user * train.n_items + case.items[case.gains >= 0.5].astype(np.int64)
            for case in own
            if case.user in chosen
        ]
        pairs = np.unique(np.concatenate([np.empty(0, np.int64), *keys]))
        shape = train.n_users, train.n_items
        parts.append(Interactions.from_pairs(shape, *np.divmod(pairs, train.n_items), np.ones(len(pairs))))
    return parts


def _best(scores: ReplayScores, kinds: list[Kind], offered: list[str], may_fall_back: bool) -> tuple[str, list[str]]:
    """Return the best of the offered models, or `popular` if that is clearly better and may be, and any fault."""
    if not kinds or not offered:
        return next(iter(offered), POPULAR), []
    # Each kind of case counts in units of its best result, so that the easiest does not decide alone.
    graded = {name: scores.by_model[name] for name in (*offered, POPULAR)}
    units = {kind: max(1e-9, *(each[kind].metrics["ndcg"] for each in graded.values())) for kind in kinds}
    losses = {name: np.concatenate([-each[kind].ndcg / units[kind] for kind in kinds]) for name, each in graded.items()}
    users = np.concatenate([scores.users[kind] for kind in kinds])
    best = first_of_the_best({name: losses[name] for name in offered}, users)
    if not clearly_worse(losses[best], losses[POPULAR], users, 0 if may_fall_back else 0.1):
        return best, []
    return (
        (POPULAR, [])
        if may_fall_back
        else (best, [f"the lists of {best} are clearly worse than showing the most popular"])
    )
