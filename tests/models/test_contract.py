"""What every model in the registry must do."""

import json
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest

from app.config import Scale
from app.data.dataset import UNKNOWN, Dataset
from app.data.event_log import no_events
from app.data.sparse import Interactions
from app.models.context import FitContext
from app.models.registry import MODELS
from app.snapshots.codec import Encoder, decode
from tests.support.samples import START, checkerboard, dataset

USERS, ITEMS = 120, 60
SHAPE = USERS + 2, ITEMS + 2  # the last user and the last item have no interactions
IMPERSONAL = {"popular", "baseline"}
SMALL = {"conv_mf": {"factors": 4, "embedding": 4, "filters": 2}}
TEXTS = ("", *(("red hot fire", "blue cold ice")[item % 2] + f" part {item % 7}" for item in range(1, ITEMS + 2)))


def needing_its_extra(name, *more):
    missing = name == "conv_mf" and not find_spec("jax")
    return pytest.param(name, *more, marks=pytest.mark.skipif(missing, reason="needs the text extra"))


def schemas(name):
    return MODELS[name].model_json_schema().get("properties", {})


every_model = pytest.mark.parametrize("name", [needing_its_extra(name) for name in MODELS])
every_setting = pytest.mark.parametrize(
    ("name", "setting"), [needing_its_extra(name, setting) for name in MODELS for setting in schemas(name)]
)


@cache
def two_camps():
    """Users prefer the items of their own parity, and choose them more often. Every kind of input is present."""
    random = np.random.default_rng(0)
    own = np.add.outer(np.arange(USERS), np.arange(ITEMS)) % 2 == 0
    fame = np.append(random.uniform(0.5, 1.4, ITEMS - 1), 0.1)
    users, items = np.nonzero(random.random(own.shape) < np.where(own, 0.55, 0.2) * fame)
    values = np.where(own[users, items], 4, 1) + random.integers(2, size=len(users))
    values[::40] = 3  # neither liked nor disliked
    times = START + 86_400 * (users + 40 * random.integers(8, size=len(users))) + random.integers(999, size=len(users))
    ratings = Interactions.from_pairs(SHAPE, users + 1, items + 1, values, random.uniform(0.5, 2, len(users)), times)
    strengths = random.integers(1, 9, len(users[::3]))
    events = Interactions.from_pairs(SHAPE, users[::3] + 1, items[::3] + 1, strengths, times=times[::3])
    described = [{number: {"group": str(number % 3)} for number in range(1, size)} for size in SHAPE]
    return Dataset.of(ratings, events, *described, texts=TEXTS)


def with_ratings(values, scale):
    ratings = two_camps().ratings
    values = np.broadcast_to(values, len(ratings)).astype(np.float32)
    return Dataset.of(replace(ratings, values=values), scale=scale, texts=TEXTS)


def fit(name, data, threads=1, **settings):
    return MODELS[name](**SMALL.get(name, {}) | settings).fit(data, FitContext(threads))


@cache
def fitted(name):
    return fit(name, two_camps())


def table(scorer, data, at=np.nan):
    """Every user's predicted rating of every item."""
    users, items = (np.ascontiguousarray(each.ravel()) for each in np.indices((data.n_users, data.n_items), np.int32))
    return scorer.predict(data, users, items, np.full(len(users), at)).reshape(data.n_users, -1)


def answers(scorer, data):
    """Scores and, where there are any, ratings at present and on a day of the training range."""
    scores = [scorer.scores(data, user) for user in range(data.n_users)]
    return np.array([scores, *(table(scorer, data, at) for at in (np.nan, START + 86_400 * 45) if scorer.predicts)])


def assert_sound(scorer, data):
    """No task fails or gives NaN, for trained or folded-in users. Only a score may be −∞."""
    items = np.arange(data.n_items, dtype=np.int32)
    for model, users_data in ((scorer, data), *((scorer.fold_in(data.only(u)), data.only(u)) for u in (UNKNOWN, 1))):
        found = answers(model, users_data)
        assert found.dtype == np.float32
        assert (found < np.inf).all()
        assert np.isfinite(found[1:]).all()
        user = min(1, users_data.n_users - 1)
        for own, shares in (model.explain(users_data, user, items), model.explain_rating(users_data, user, items)):
            assert shares.shape == (len(items), len(own))
            assert np.isfinite(shares).all()
            assert set(own) <= set(users_data.only(user).pairs.columns)
    for item in (UNKNOWN, 1):
        likeness = scorer.similar(item)
        assert likeness is None or (len(likeness) == data.n_items and (likeness < np.inf).all())


def unseen(data, user):
    return np.setdiff1d(np.arange(1, ITEMS + 1), data.ratings.only(user).columns)


def share_from_own_camp(data, scores_of):
    """Among the five best unseen items. Chance gives under a half, as users have seen most of their own camp's."""
    best = {user: unseen(data, user)[np.argsort(-scores_of(user)[unseen(data, user)])[:5]] for user in range(1, 41)}
    return np.mean([items % 2 == user % 2 for user, items in best.items()])


@every_model
def test_planted_structure_is_recovered(name):
    data, scorer = two_camps(), fitted(name)
    if name in IMPERSONAL or name == "slope_one":  # one order of items for all, so only quality can be planted
        data = with_ratings(1 + 4 * (data.ratings.columns % 2), Scale(0, 5))
        scores = fit(name, data).scores(data, 1)[1:-1]
        assert scores[::2].min() > scores[1::2].max()
        return
    assert share_from_own_camp(data, lambda user: scorer.scores(data, user)) > 0.7
    if scorer.predicts:
        ratings = table(scorer, data)
        assert share_from_own_camp(data, ratings.__getitem__) > 0.7
    if (likeness := scorer.similar(1)) is not None:
        assert all(item % 2 for item in np.argsort(-likeness)[:6])


@pytest.mark.parametrize("name", [name for name in MODELS if name not in {*IMPERSONAL, "slope_one", "conv_mf"}])
def test_the_defaults_learn_from_a_few_hundred_ratings(name):
    rows = [(int(row["user_id"][1:]) + 1, int(row["item_id"][1:]) + 1, row["rating"]) for row in checkerboard()]
    if name == "next_item":  # its inputs are what a user chose, and here both camps choose alike
        rows = [row for row in rows if row[2] >= 4]
    data = dataset(rows, liked_from=4)
    scorer = fit(name, data)
    own, other = scorer.scores(data, 1)[1:3]  # neither is rated
    assert own > other
    gap = 0.2 if name == "svd" else 1  # its missing cells stand at the baseline, and pull predictions there
    assert not scorer.predicts or table(scorer, data)[1, 1] > table(scorer, data)[1, 2] + gap


@every_model
def test_a_folded_in_user_is_served_much_like_a_trained_one(name):
    data, scorer = two_camps(), fitted(name)
    trained = answers(scorer, data)[:, 1:21]
    folded = np.concatenate([answers(scorer.fold_in(data.only(user)), data.only(user)) for user in range(1, 21)], 1)
    known = np.isfinite(trained[0]) & np.isfinite(folded[0])
    assert np.corrcoef(trained[0][known], folded[0][known])[0, 1] > 0.9
    assert not scorer.predicts or np.abs(trained[1:] - folded[1:]).mean() < 0.25


@every_model
def test_folding_in_many_users_equals_folding_in_each(name):
    """One of the many has rated since training, which must not move the others' present."""
    trained, scorer = two_camps(), fitted(name)
    times = trained.ratings.times + 200 * 86_400 * (trained.ratings.rows() == 3)
    data = trained.for_users(replace(trained.ratings, times=times), trained.log, trained.user_features)
    together = answers(scorer.fold_in(data), data)
    for user in (3, 7):
        alone = answers(scorer.fold_in(data.only(user)), data.only(user))[:, 0]
        np.testing.assert_allclose(together[:, user], alone, atol=2e-3)


@every_model
def test_unknown_users_and_items_get_a_middling_answer(name):
    data, scorer = two_camps(), fitted(name)
    assert_sound(scorer, data)
    if scorer.predicts:
        ratings = table(scorer, data)
        # Over all pairs the mean is 3. That of the ratings is higher, since users choose their own camp's items.
        assert 2.9 < ratings[UNKNOWN, 1:-1].mean() < data.mean + 0.5
        assert 2.9 < ratings[1:-1, UNKNOWN].mean() < data.mean + 0.5


@every_model
@pytest.mark.parametrize(("low", "step"), [(0, 1), (-10, 5), (-9, 1), (0, 25), (0, 0.01)])
def test_any_scale_gives_the_same_ratings_in_its_own_units(name, low, step):
    """The lowest rating is a stored zero or below it."""
    stars = two_camps().ratings.values
    usual, data = with_ratings(stars, Scale(1, 5)), with_ratings(low + step * (stars - 1), Scale(low, low + 4 * step))
    scorer = fit(name, data)
    assert_sound(scorer, data)
    if scorer.predicts:
        assert np.abs((table(scorer, data) - low) / step + 1 - table(fit(name, usual), usual)).mean() < 0.05


@every_model
@pytest.mark.parametrize("value", [0, 4, -3.3])
def test_all_equal_ratings_are_predicted_as_that_rating(name, value):
    data = with_ratings(value, Scale(-5, 5))
    scorer = fit(name, data)
    assert_sound(scorer, data)
    assert not scorer.predicts or np.abs(table(scorer, data) - value).max() < 0.05


@every_model
@pytest.mark.parametrize("shape", [(2, 2), SHAPE])
def test_a_single_undated_rating_is_enough(name, shape):
    data = Dataset.of(Interactions.from_pairs(shape, [1], [1], [4]), texts=TEXTS[: shape[1]])
    scorer = fit(name, data)
    assert_sound(scorer, data)
    assert not scorer.predicts or table(scorer, data)[1, 1] == pytest.approx(4, abs=0.05)


@every_model
def test_weights_of_very_different_sizes_are_borne(name):
    data = two_camps()
    weights = np.resize(np.array([1e-6, 1, 1, 1e6] + [1] * 300, np.float32), len(data.ratings))
    data = replace(data, ratings=replace(data.ratings, weights=weights))
    assert_sound(fit(name, data), data)


@every_model
def test_one_huge_weight_leaves_other_users_answers_much_as_they_were(name):
    data = two_camps()
    weights = data.ratings.weights.copy()
    weights[0] = 1e9
    heavy = replace(data, ratings=replace(data.ratings, weights=weights))
    usual, found = (answers(*each)[:, 2:] for each in ((fitted(name), data), (fit(name, heavy), heavy)))
    known = np.isfinite(usual) & np.isfinite(found)
    assert np.abs(found[known] - usual[known]).mean() < 0.15 * usual[known].std()


@every_model
@pytest.mark.parametrize("weight", [1e8, 1e9])
def test_a_user_whose_weights_dwarf_those_of_training_is_folded_in(name, weight):
    for item in range(1, 13):
        rating = Interactions.from_pairs((1, SHAPE[1]), [0], [item], [0], [weight])
        users_data = two_camps().with_users(rating, no_events(1, SHAPE[1]), {})
        found = answers(fitted(name).fold_in(users_data), users_data)
        assert (found < np.inf).all()
        assert (np.abs(found[1:]) < 20).all()


@pytest.mark.parametrize("name", [name for name, config in MODELS.items() if not config.needs_ratings])
def test_a_model_that_needs_no_ratings_ranks_from_events(name):
    data = two_camps()
    data = Dataset.of(Interactions.from_pairs(SHAPE), data.ratings.select(data.ratings.values >= 4))
    scorer = fit(name, data)
    assert_sound(scorer, data)
    assert name in IMPERSONAL or share_from_own_camp(two_camps(), lambda user: scorer.scores(data, user)) > 0.7


@every_model
def test_the_same_seed_gives_the_same_model(name):
    data = two_camps()
    np.testing.assert_array_equal(*(answers(fit(name, data, threads=2), data) for _ in range(2)))


@every_model
def test_a_saved_model_answers_the_same(name):
    data, encoder = two_camps(), Encoder()
    text = json.dumps(encoder.encode(fitted(name)), allow_nan=False)
    loaded = decode(json.loads(text), lambda number: np.ascontiguousarray(encoder.arrays[number]).copy())
    np.testing.assert_array_equal(answers(loaded, data), answers(fitted(name), data))
    folded = [answers(each.fold_in(data.only(3)), data.only(3)) for each in (loaded, fitted(name))]
    np.testing.assert_allclose(*folded, atol=1e-5)


def other_values(schema):
    """Every other choice or, for a number, one value well away from the default."""
    default = schema["default"]
    if "enum" in schema or isinstance(default, bool):
        return [choice for choice in schema.get("enum", (False, True)) if choice != default]
    schema = schema.get("anyOf", [schema])[0]
    if schema["type"] == "integer":
        return [next(value for value in (3, 1, schema["minimum"]) if value != default and value >= schema["minimum"])]
    lowest = schema.get("minimum", schema.get("exclusiveMinimum"))
    return [(lowest + default) / 2 if default not in (None, lowest) else min(lowest + 1, schema["maximum"])]


@every_setting
def test_every_setting_changes_the_result(name, setting):
    data = two_camps()
    for value in other_values(schemas(name)[setting]):
        changed, usual = answers(fit(name, data, **{setting: value}), data), answers(fitted(name), data)
        assert not np.array_equal(changed, usual), value


@every_setting
def test_the_bounds_of_every_setting_give_a_sound_model(name, setting):
    schema = schemas(name)[setting]
    assert schema["description"]
    schema = schema.get("anyOf", [schema])[0]
    if schema["type"] not in ("integer", "number"):
        return
    lowest = schema["minimum"] if "minimum" in schema else schema["exclusiveMinimum"] + 1e-30
    # The largest sizes and counts cost only time. The network is compiled anew for each size, so it keeps its own.
    values = [lowest, schema["maximum"]][: 1 if schema["type"] == "integer" else 2]
    for value in [] if setting in SMALL.get(name, ()) else values:
        assert_sound(fit(name, two_camps(), **{setting: value}), two_camps())
