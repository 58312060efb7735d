"""How good lists are in a replay, beside those of simply counting recent likes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from app.data.arrays import Numbers
from app.data.dataset import UNKNOWN, Dataset
from app.data.sparse import Interactions
from app.evaluation.list_metrics import ListScores, grade_lists
from app.evaluation.metrics import Metrics, lift_over
from app.evaluation.replay import Case, Kind, Replay, play
from app.evaluation.replay_report import CountComparison, ReplayReport
from app.ranking.activity import LIKE_COUNTS, ItemActivity
from app.ranking.pipeline import ListPipeline
from app.ranking.request import ListRequest

MIN_CASES = 15  # fewer would show nothing
_MIN_USERS = 5
_MIN_GAIN = 0.5  # of an item that counts as a hit


class ReplayScores(NamedTuple):
    by_model: dict[str, dict[Kind, ListScores]]  # a kind with no cases is absent
    by_count: dict[Kind, dict[str, ListScores]]  # of the most liked items, by each of LIKE_COUNTS
    users: dict[Kind, Numbers]  # each case's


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
            if case.kind is not Kind.LAST:
                found |= {name: pipeline.activity.most_liked(name, eligible, n) for name in LIKE_COUNTS}
            for name, items in found.items():
                lists[name][row, : len(items)] = items

    held = _by_case(wanted, replay.data.n_items)
    kinds, users = np.array([case.kind for case in cases]), np.array([case.user for case in cases], np.int32)
    rows = {kind: np.flatnonzero((kinds == kind) & (held.row_counts > 0)).astype(np.int32) for kind in Kind}
    rows = {kind: some for kind, some in rows.items() if len(some)}

    def graded(name: str, kind: Kind) -> ListScores:
        return grade_lists(lists[name][rows[kind]], rows[kind], held, replay.train)

    return ReplayScores(
        {name: {kind: graded(name, kind) for kind in rows} for name in models},
        {kind: {name: graded(name, kind) for name in LIKE_COUNTS} for kind in rows if kind is not Kind.LAST},
        {kind: users[some] for kind, some in rows.items()},
    )


def replay_metrics(graded: Mapping[Kind, ListScores], kinds: Sequence[Kind]) -> Metrics:
    """Return every metric for the first kind, and nDCG for the start of visits and for clicks within them."""
    names = {Kind.VISIT: "ndcg_time", Kind.CLICK: "ndcg_click"}
    return graded[kinds[0]].metrics | {names[kind]: graded[kind].metrics["ndcg"] for kind in kinds if kind in names}


def ndcg_by_user(scores: ReplayScores, models: Iterable[str], data: Dataset) -> dict[str, dict[int, float]]:
    """Return each model's nDCG on each user's last few choices, by the user's number."""
    if Kind.LAST not in scores.users:
        return {}
    numbers = data.user_numbers[scores.users[Kind.LAST]].tolist()
    return {
        name: dict(zip(numbers, scores.by_model[name][Kind.LAST].ndcg.round(3).tolist(), strict=True))
        for name in models
    }


def replay_report(scores: ReplayScores, model: str) -> ReplayReport | None:
    """Compare one model with counting. None if the replay had too few visits."""
    first_list, next_click = (_comparison(scores, model, kind) for kind in (Kind.VISIT, Kind.CLICK))
    return ReplayReport(model=model, first_list=first_list, next_click=next_click) if first_list or next_click else None


def best_count(by_count: Mapping[str, ListScores]) -> str:
    """Name the count with the highest nDCG, and among equals that with the longest half-life."""
    return max(reversed(LIKE_COUNTS), key=lambda name: by_count[name].metrics["ndcg"])


def _comparison(scores: ReplayScores, model: str, kind: Kind) -> CountComparison | None:
    """The best count is chosen on these very cases, so any luck in that choice goes against the model."""
    users = scores.users.get(kind, np.empty(0, np.int32))
    if len(users) < MIN_CASES or (distinct := len(np.unique(users))) < _MIN_USERS:
        return None
    ours, counts = scores.by_model[model][kind].ndcg, {name: each.ndcg for name, each in scores.by_count[kind].items()}
    best = best_count(scores.by_count[kind])
    lift, low, high = lift_over(ours, counts[best], users)
    return CountComparison(
        cases=len(users),
        users=distinct,
        ndcg=round(float(ours.mean()), 5),
        counts={name: round(float(each.mean()), 5) for name, each in counts.items()},
        best_count=best,
        lift=None if lift is None else round(lift, 4),
        low=round(low, 4),
        high=round(high, 4),
        outcome="better" if low > 0 else "worse" if high < 0 else "unclear",
    )


def _by_case(wanted: Sequence[Numbers], n_items: int) -> Interactions:
    items = np.concatenate([np.empty(0, np.int32), *wanted])
    cases = np.arange(len(wanted)).repeat([len(each) for each in wanted])
    return Interactions.from_pairs((len(wanted), n_items), cases, items, np.ones(len(items)))
