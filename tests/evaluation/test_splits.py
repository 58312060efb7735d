from dataclasses import replace

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.evaluation import splits
from app.evaluation.order import is_ordered
from tests.support.samples import START, planted

RATED = planted()[0]
DATA = Dataset.of(RATED.ratings, planted(seed=1, density=0.1)[0].ratings)


def pairs(*matrices):
    return {key for matrix in matrices for key in matrix.pair_keys().tolist()}


def timed(times):
    return replace(RATED, ratings=replace(RATED.ratings, times=np.asarray(times, float)))


@pytest.mark.parametrize(
    "split",
    [splits.random(DATA, 0.2), splits.last(DATA, 3), splits.after(DATA, 0.1), *splits.folds(DATA, 2)],
    ids=["random", "last", "after", "fold 1", "fold 2"],
)
def test_a_held_out_pair_leaves_both_its_rating_and_its_events(split):
    kept, held = pairs(split.train.ratings, split.train.events), pairs(split.feedback)
    assert held and not kept & held
    assert kept | held == pairs(DATA.ratings, DATA.events)
    assert pairs(split.ratings) == held & pairs(DATA.ratings)
    assert pairs(split.train.pairs) == kept


def test_folds_hold_every_pair_out_once():
    held = [pairs(split.feedback) for split in splits.folds(DATA, 3)]
    assert sum(map(len, held)) == len(set().union(*held)) == len(DATA.pairs)


def test_a_random_split_keeps_a_pair_on_its_side_as_the_data_grows():
    earlier = splits.random(RATED, 0.5, seed=9).train
    held = pairs(splits.random(RATED, 0.2).ratings)
    assert len(held) == pytest.approx(0.2 * len(RATED.ratings), rel=0.1)
    assert pairs(splits.random(earlier, 0.2).ratings) == held & pairs(earlier.ratings)


def test_last_takes_the_latest_of_users_who_have_enough():
    times = [5, np.nan, 9, 1, 7, 8, 6]
    data = Dataset.of(Interactions.from_pairs((3, 5), [1] * 4 + [2] * 3, [1, 2, 3, 4, 1, 2, 3], [3] * 7, times=times))
    assert splits.last(data, 2).ratings.times.tolist() == [5, 9]


def test_after_holds_out_the_last_stretch_of_time():
    split = splits.after(RATED, 0.1)
    assert split.train.newest < split.ratings.times.min()
    assert len(split.ratings) == pytest.approx(0.1 * len(RATED.ratings), abs=2)


def test_only_times_that_differ_within_users_are_an_order():
    days = np.random.default_rng(0).integers(30, size=len(RATED.ratings))
    assert is_ordered(timed(START + 86_400 * days))
    assert not is_ordered(timed(np.full(len(days), np.nan)))
    assert not is_ordered(timed(START + RATED.ratings.rows()))  # one moment for each user
