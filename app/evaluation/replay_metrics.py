"""How good lists are in a replay, beside those of simply counting recent likes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from app.data.arrays import Numbers
from app.data.dataset import UNKNOWN
from app.data.sparse import Interactions
from app.evaluation.list_metrics import ListScores, grade_lists
from app.evaluation.metrics import Estimate, estimate
from app.evaluation.replay import Case, Kind, Replay, play
from app.ranking.activity import LIKE_COUNTS, ItemActivity
from app.ranking.pipeline import ListPipeline
from app.ranking.request import ListRequest

COUNTING = "counting"
"""Stands beside the models' names for the most liked items, over whichever span of time did best."""

_MIN_GAIN = 0.5  # of an item that counts as a hit


class ReplayScores(NamedTuple):
    by_model: dict[str, dict[Kind, ListScores]]  # a kind with no cases is absent
    users: dict[Kind, Numbers]  # each case's
    counting: str | None  # the count that did best at the start of visits


class ReplayResult(NamedTuple):
    """nDCG of the first list of each visit."""

    ndcg: Estimate
    counting_ndcg: Estimate
    gain: Estimate  # the difference, case by case
    counting: str  # one of LIKE_COUNTS
    visits: int


def score_replay(
    replay: Replay, cases: list[Case], pipeline: ListPipeline, models: Iterable[str], n: int = 10
) -> ReplayScores:
    """Show each model's list at each case, as serving would have. A hit is a liked item that was new to the user."""
    pipeline = pipeline._replace(activity=ItemActivity(pipeline.model_set.trained_counts))
    models = list(models)
    lists = {name: np.full((len(cases), n), UNKNOWN, np.int32) for name in (*models, *LIKE_COUNTS)}
    wanted = []
    for row, user in enumerate(play(replay, pipeline.model_set, pipeline.activity, cases)):
        case, request = cases[row], ListRequest(range(n), user=user)
        eligible, liked = pipeline.filter(request), case.items[case.gains >= _MIN_GAIN]
        wanted.append(liked[~np.isin(liked, user.history.hidden_items(user.row))])
        if len(wanted[-1]):
            found = {name: pipeline.run(request._replace(model=name), eligible).items for name in models}
            if case.kind is Kind.VISIT:
                found |= {name: pipeline.activity.most_liked(name, eligible, n) for name in LIKE_COUNTS}
            for name, items in found.items():
                lists[name][row, : len(items)] = items

    held = _by_case(wanted, replay.data.n_items)
    kinds, users = np.array([case.kind for case in cases]), np.array([case.user for case in cases], np.int32)
    rows = {kind: np.flatnonzero((kinds == kind) & (held.row_counts > 0)).astype(np.int32) for kind in Kind}
    rows = {kind: some for kind, some in rows.items() if len(some)}

    def graded(name: str, kind: Kind) -> ListScores:
        return grade_lists(lists[name][rows[kind]], rows[kind], held, replay.train)

    by_model, best = {name: {kind: graded(name, kind) for kind in rows} for name in models}, None
    if Kind.VISIT in rows:
        counted = {name: graded(name, Kind.VISIT) for name in LIKE_COUNTS}
        best = max(counted, key=lambda name: counted[name].metrics["ndcg"])
        by_model[COUNTING] = {Kind.VISIT: counted[best]}
    return ReplayScores(by_model, {kind: users[some] for kind, some in rows.items()}, best)


def result_of(scores: ReplayScores, model: str) -> ReplayResult | None:
    """Compare one model with counting. None if the replay had no visits."""
    if not scores.counting:
        return None
    ours, counted = (scores.by_model[name][Kind.VISIT].ndcg for name in (model, COUNTING))
    users = scores.users[Kind.VISIT]
    estimates = estimate(ours, users), estimate(counted, users), estimate(ours - counted, users)
    return ReplayResult(*estimates, scores.counting, len(users))


def _by_case(wanted: Sequence[Numbers], n_items: int) -> Interactions:
    items = np.concatenate([np.empty(0, np.int32), *wanted])
    cases = np.arange(len(wanted)).repeat([len(each) for each in wanted])
    return Interactions.from_pairs((len(wanted), n_items), cases, items, np.ones(len(items)))
