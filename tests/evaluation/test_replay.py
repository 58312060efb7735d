"""A replay shows the lists only what had happened by then."""

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.evaluation.replay import Kind, make_replay, play
from app.models.baselines.popular import Popular
from app.models.context import FitContext
from app.ranking.activity import ROW, ItemActivity
from app.ranking.model_set import ModelSet
from tests.support.histories import episodes, from_rows, listeners


@pytest.fixture(scope="module", params=["ratings", "events"])
def data(request):
    rated = from_rows(episodes())
    return (
        rated
        if request.param == "ratings"
        else Dataset.of(rated.ratings.select(rated.ratings.values < 0), rated.ratings)
    )


def test_a_case_knows_exactly_what_came_before_it(data):
    replay = make_replay(data, True, 1000)
    model_set = ModelSet(replay.train, {"popular": Popular().fit(replay.train, FitContext())}, None, "popular")
    activity, pairs = ItemActivity(model_set.trained_counts), data.pairs
    assert {case.kind for case in replay.cases} == set(Kind)
    assert replay.train.newest < replay.start
    for case, user in zip(replay.cases, play(replay, model_set, activity, replay.cases), strict=True):
        assert not set(case.items) & set(user.items)
        since = (pairs.times >= replay.start) & (pairs.times < case.time)
        assert activity.counts[ROW["likes"]].sum() == len(replay.train.pairs) + since.sum()
        if case.kind is not Kind.LAST:
            span = pairs.span(case.user)
            assert user.items.tolist() == pairs.columns[span][pairs.times[span] < case.time].tolist()


def test_a_visit_wants_all_of_itself_and_a_click_the_next_most(data):
    cases = make_replay(data, True, 1000).cases
    visit = next(case for case in cases if case.kind is Kind.VISIT)
    click = next(case for case in cases if case.kind is Kind.CLICK and case.user == visit.user)
    assert visit.gains.tolist() == [1] * 8
    assert sorted(click.gains, reverse=True) == pytest.approx(0.6 ** np.arange(5))


def test_data_with_no_order_has_only_items_drawn_at_random():
    replay = make_replay(listeners(), False, 1000)
    assert {case.kind for case in replay.cases} == {Kind.LAST}
    assert len(replay.train.pairs) + sum(len(case.items) for case in replay.cases) == len(replay.data.pairs)
