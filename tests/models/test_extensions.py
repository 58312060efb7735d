"""Events, attributes, time and confidence, each on data in which only it holds the answer."""

from dataclasses import replace

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.models.context import FitContext
from app.models.factorization.svdpp import SVDpp
from app.models.factorization.time_svdpp import TimeSVDpp
from app.models.registry import MODELS
from tests.support.samples import START, planted, rmse

DAY = 86_400
SHAPE = 203, 41
EVEN_NEWCOMER, ODD_NEWCOMER = 202, 201


def predicted(scorer, data, user, item, day=np.nan):
    return scorer.predict(data, np.array([user], np.int32), np.array([item], np.int32), np.array([START + day * DAY]))[
        0
    ]


def camps():
    """Users like the items of their own parity, and choose them more often."""
    own = np.add.outer(np.arange(200), np.arange(40)) % 2 == 0
    users, items = np.nonzero(np.random.default_rng(0).random(own.shape) < np.where(own, 0.6, 0.15))
    return Interactions.from_pairs(SHAPE, users + 1, items + 1, np.where(own[users, items], 5, 1))


@pytest.mark.parametrize("config", [SVDpp(factors=8), TimeSVDpp(factors=8)])
@pytest.mark.parametrize("clue", ["events", "users"])
def test_events_or_attributes_alone_place_a_user_with_no_ratings(config, clue):
    views = Interactions.from_pairs(SHAPE, [ODD_NEWCOMER, EVEN_NEWCOMER] * 8, np.arange(3, 19), np.ones(16))
    clues = {"events": views, "users": {user: {"camp": str(user % 2)} for user in range(1, SHAPE[0])}}
    data = Dataset.of(camps(), **{clue: clues[clue]})
    scorer, alone = config.fit(data, FitContext()), data.only(ODD_NEWCOMER)
    assert predicted(scorer, data, ODD_NEWCOMER, 1) > predicted(scorer, data, EVEN_NEWCOMER, 1) + 1
    assert predicted(scorer.fold_in(alone), alone, 0, 1) == pytest.approx(
        predicted(scorer, data, ODD_NEWCOMER, 1), 0.01
    )


@pytest.mark.parametrize(
    "name", ["baseline", "svd", "funk_svd", "pmf", "als", "bias_svd", "svdpp", "time_svdpp", "nmf"]
)
@pytest.mark.parametrize("source", ["weight", "events"])
def test_ratings_of_low_confidence_do_less_harm(name, source):
    (data, held_out), random = planted(), np.random.default_rng(1)
    noise = random.random(len(data.ratings)) < 0.4
    noisy = replace(data.ratings, values=np.where(noise, random.integers(2, size=len(noise)), data.ratings.values))
    noisy = replace(noisy, values=noisy.values.astype(np.float32))
    if source == "weight":
        informed = Dataset.of(replace(noisy, weights=np.where(noise, 0.05, 1).astype(np.float32)))
    else:
        informed = Dataset.of(noisy, replace(noisy, values=np.full(len(noisy), 200, np.float32)).select(~noise))
    config, blind = MODELS[name](confidence=source), Dataset.of(noisy)
    errors = [rmse(config.fit(each, FitContext()), each, held_out) for each in (informed, blind)]
    assert errors[0] < 0.85 * errors[1]


@pytest.fixture(scope="module")
def seasons():
    """Over 400 days user 1 grows kinder and item 1 goes out of fashion. User 2 has a bad day 100."""
    random = np.random.default_rng(0)
    users, items = (each.ravel() + 1 for each in np.indices((200, 100)))
    days = random.integers(401, size=len(users))
    days[(users == 2) & (items > 75)] = 100
    values = 3 + (users == 1) * (days - 200) / 150 - (items == 1) * np.sign(days - 200) - (users == 2) * (days == 100)
    values += random.normal(0, 0.2, len(users))
    data = Dataset.of(Interactions.from_pairs((201, 101), users, items, values, times=START + days * DAY))
    return TimeSVDpp(factors=4, bins=4, bin_rate=0.1).fit(data, FitContext()), data


@pytest.mark.parametrize("folded_in", [False, True])
def test_drift_days_and_fashions_move_a_prediction(seasons, folded_in):
    def rating(user, item, day):
        scorer, data = seasons
        if folded_in:
            return predicted(scorer.fold_in(data.only(user)), data.only(user), 0, item, day)
        return predicted(scorer, data, user, item, day)

    assert rating(1, 5, 390) > rating(1, 5, 10) + 0.7
    assert rating(9, 1, 390) < rating(9, 1, 10) - 0.7
    assert rating(2, 5, 100) < rating(2, 5, 101) - 0.2


def test_times_outside_the_training_range_are_clamped(seasons):
    for near, far in ((402, 40_000), (-2, -40_000)):
        assert predicted(*seasons, 1, 1, near) == predicted(*seasons, 1, 1, far)


def test_lists_are_for_the_present(seasons):
    scorer, data = seasons
    assert scorer.scores(data, 1)[1] == pytest.approx(predicted(scorer, data, 1, 1, 400), abs=1e-5)


def test_without_dates_time_svdpp_is_svdpp():
    data = Dataset.of(camps())
    timed, plain = (config(factors=8).fit(data, FitContext()) for config in (TimeSVDpp, SVDpp))
    np.testing.assert_allclose(timed.scores(data, 1), plain.scores(data, 1), atol=1e-3)
