"""The verdict claims no more than a replay shows."""

import numpy as np
import pytest

from app.evaluation.list_metrics import ListScores
from app.evaluation.metrics import lift_over
from app.evaluation.replay import Kind
from app.evaluation.replay_metrics import ReplayScores, replay_report
from app.models.context import FitContext
from app.ranking.activity import LIKE_COUNTS
from app.training import list_selection
from app.training.fit import Fitter
from app.training.plan import TrainingInput, TrainingRequest, plan
from app.training.selection import select
from app.training.verdict import of_replay, verdict
from tests.support.histories import episodes, from_rows, listeners


def selected(data):
    given = TrainingInput(data, None)
    return select(given, plan(given, TrainingRequest()), Fitter(FitContext(), lambda done, stage: None))


def replayed(hits, counted_hits, users=200):
    """Report 200 visits, in which the last day's count is the only one with any hit."""

    def first(count):
        return ListScores(1.0 * (np.arange(200) < count), {"ndcg": count / 200})

    counts = {name: first(counted_hits if name == "likes_1d" else 0) for name in LIKE_COUNTS}
    scores = ReplayScores(
        {"ours": {Kind.VISIT: first(hits)}}, {Kind.VISIT: counts}, {Kind.VISIT: np.arange(200) % users}
    )
    return replay_report(scores, "ours")


@pytest.mark.parametrize(
    ("hits", "counted_hits", "words"),
    [
        (120, 100, "beat the best simple count: +20% (95% interval +"),
        (101, 100, "no clear gain over the best simple count: +1% (95% interval -"),
        (50, 100, "did worse than the best simple count: -50%"),
        (1, 0, "no clear gain over the best simple count, which had no hit"),
        (40, 0, "beat the best simple count, which had no hit"),
        (0, 0, "no clear gain"),
    ],
)
def test_a_gain_is_claimed_only_beyond_chance(hits, counted_hits, words):
    said = " ".join(of_replay(replayed(hits, counted_hits)))
    assert words in said and ("about the last day" in said) == bool(counted_hits)


def test_many_visits_by_a_few_users_are_not_a_replay():
    assert replayed(120, 100, users=3) is None


def test_the_interval_holds_the_true_lift_though_each_users_visits_are_alike():
    random, users, held = np.random.default_rng(0), np.arange(60).repeat(10), 0
    for _ in range(400):
        ours, counted = (random.random(600) < (mean * random.uniform(0, 2, 60))[users] for mean in (0.3, 0.2))
        _, low, high = lift_over(1.0 * ours, 1.0 * counted, users)
        held += low <= 0.5 <= high
    assert 0.92 < held / 400 < 0.98


def test_the_ranker_is_judged_only_on_users_that_it_has_not_learnt_from(monkeypatch):
    taught, judged = set(), []
    collect, score = list_selection.collect_examples, list_selection.score_replay

    def watch_learning(replay, cases, *rest):
        taught.update(case.user for case in cases)
        return collect(replay, cases, *rest)

    def watch_judging(replay, cases, *rest):
        judged.append(({case.user for case in cases}, set(taught)))
        return score(replay, cases, *rest)

    monkeypatch.setattr(list_selection, "collect_examples", watch_learning)
    monkeypatch.setattr(list_selection, "score_replay", watch_judging)
    data = from_rows(episodes())
    selected(data.of(data.ratings.select(data.ratings.values < 0), data.ratings))
    assert judged and all(users and learnt and not users & learnt for users, learnt in judged)


def test_data_with_no_times_gets_no_claim_of_a_gain():
    selection, findings = selected(listeners())
    assert findings.replay is None and verdict(selection, findings).startswith("The gain on a live site is unknown")
