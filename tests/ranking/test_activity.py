import numpy as np
import pytest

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
        activity.add(votes[:, :30].copy(), -1.0)
    check(ItemActivity(trained))
