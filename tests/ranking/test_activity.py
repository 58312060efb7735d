import numpy as np
import pytest

from app.kernels.ranking import features
from app.kernels.ranking.activity import add_votes
from app.ranking.activity import COUNTS, ROW, ItemActivity, TrainedCounts


@pytest.mark.parametrize("size", [5, 3000, 20_000])
def test_the_most_liked_follow_votes_that_come_and_go_and_a_clock_that_runs_on(size):
    random = np.random.default_rng(size)
    trained = TrainedCounts(random.exponential(size=(len(COUNTS), size)) * (random.random(size) < 0.6), 0.0)
    activity, eligible = ItemActivity(trained), np.append(False, random.random(2 * size) < 0.7)

    def check(activity):
        counts = activity.counts[ROW["likes_1d"], : len(eligible)]
        expected = [item for item in np.argsort(-counts) if eligible[item] and counts[item]][:16]
        assert activity.most_liked("likes_1d", eligible, 16).tolist() == expected

    for now in (3600, 86_400, 30 * 86_400):
        check(activity)
        activity.advance(now)
        votes = np.array([random.integers(1, 2 * size, 40), random.uniform(1, 9, 40), np.full(40, now), np.zeros(40)])
        activity.add(votes)
        check(activity)
        activity.add(votes[:, :30], -1.0)
    check(ItemActivity(trained))


def test_the_rankers_kernels_name_the_right_rows():
    rows = features.DAY, features.FIVE_DAYS, features.MONTH, features.EVER, features.VOTES
    assert [list(COUNTS)[row] for row in rows] == ["likes_1d", "likes_5d", "likes_30d", "likes", "votes"]


def test_a_tie_goes_to_the_newest_item():
    activity = ItemActivity(TrainedCounts(np.ones((len(COUNTS), 70)), 0.0))
    assert activity.most_liked("likes", np.ones(70, bool), 16).tolist() == list(range(69, 53, -1))


def test_votes_in_any_memory_layout_use_the_kernel_that_was_warmed_up():
    ItemActivity(TrainedCounts(np.ones((len(COUNTS), 3)), 0.0)).add(np.ones((2, 4)).T)
    assert {signature[4].layout for signature in add_votes.signatures} == {"C"}
