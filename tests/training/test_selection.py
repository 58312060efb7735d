"""What model selection chooses, on data in memory."""

import tarfile
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from app.config import Settings
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.evaluation import splits
from app.evaluation.list_metrics import eval_users, score_lists
from app.evaluation.rating_metrics import score_ratings
from app.evaluation.stacking import stack
from app.models.bayesian.bayes_mf import BayesMF
from app.models.blends.rating_blend import session_bias_columns
from app.models.context import FitContext
from app.models.registry import MODELS
from app.ranking.model_set import UserBatch
from app.ranking.pipeline import ListPipeline
from app.ranking.predictions import predict, predict_one
from app.store import versions
from app.store.engine.migration import open_store
from app.training import list_selection, rating_selection
from app.training.fit import Fitter, fit_selected
from app.training.plan import CORE, TrainingInput, TrainingRequest, plan
from app.training.selection import select
from app.training.selection_result import Selection
from benchmarks import datasets
from tests.formats.record import ARCHIVES
from tests.support.samples import START, dataset, planted


def default(data, named=None):
    fitter, given = Fitter(FitContext(), lambda done, stage: None), TrainingInput(data, named)
    planned = plan(given, TrainingRequest())
    selection, findings = select(given, planned, fitter)
    return findings, fit_selected(selection, data, fitter, planned.required)


def undated(ratings):
    return replace(ratings, times=np.full(len(ratings), np.nan))


def stars(values):
    return np.clip(np.rint(values), 1, 5).astype(np.float32)


@pytest.fixture(scope="module")
def trained():
    """Whole stars, many of them at the top of the scale; and ratings that the run never had."""
    data, (users, items, ratings) = planted(users=800, items=100, density=0.3)
    noise = np.random.default_rng(0).normal
    values = stars(data.ratings.values + 0.8 + noise(0, 0.5, len(data.ratings)))
    data = replace(data, ratings=replace(data.ratings, values=values), liked_from=4)
    test = Interactions.from_pairs((801, 101), users, items, stars(ratings + 0.8 + noise(0, 0.5, len(ratings))))
    return *default(data), test


def test_the_default_beats_the_baseline_and_popularity(trained):
    _, model_set, test = trained
    ours, baseline = (score_ratings(model_set.trained, name, test) for name in (model_set.rating_model, "baseline"))
    assert ours.metrics["rmse"] < 0.85 * baseline.metrics["rmse"]
    liked, pipeline = replace(test, values=(test.values >= 4).astype(np.float32)), ListPipeline.of(model_set)
    users = eval_users(model_set.data, liked, 800)
    ours, popular = (score_lists(pipeline, name, liked, users) for name in (model_set.list_model, "popular"))
    assert ours.metrics["ndcg"] > popular.metrics["ndcg"]
    assert set(CORE) <= set(model_set.scorers)


def test_every_interval_covers_four_fifths_of_unseen_ratings(trained):
    _, model_set, test = trained
    for name in (model_set.rating_model, "baseline", "item_knn"):
        assert 0.77 <= score_ratings(model_set.trained, name, test).metrics["interval_coverage"] <= 0.83


def test_the_interval_is_wider_where_less_is_known_and_alike_for_a_folded_in_user(trained):
    _, model_set, _ = trained
    intervals = model_set.intervals
    assert intervals.user_widths[0] > np.median(intervals.user_widths)
    assert intervals.item_widths[0] > np.median(intervals.item_widths)
    assert UserBatch(model_set, model_set.data.only(7)).intervals.user_widths == pytest.approx(intervals.user_widths[7])


@pytest.mark.parametrize(("user", "item"), [(3, 4), (0, 4), (3, 0), (3, 5000)])
def test_one_prediction_equals_a_batch_of_one(trained, user, item):
    audience, model = trained[1].trained, trained[1].rating_model
    batch = predict(audience, model, np.int32([user]), np.int32([item]), np.full(1, np.nan))
    rating, low, high, source = predict_one(audience, model, user, item, np.nan)
    assert (rating, low, high, source) == (batch.ratings[0], batch.low[0], batch.high[0], batch.sources[0])
    assert 0 <= low <= rating <= high <= 5 and low < high


def test_no_held_out_pair_reaches_a_fit(monkeypatch):
    data = Dataset.of(planted()[0].ratings, planted(seed=1, density=0.1)[0].ratings)
    fitted_on, judged = {}, []

    def pairs(*matrices):
        return {key for matrix in matrices for key in matrix.pair_keys().tolist()}

    def watch_fit(original):
        def fit(config, data, context):
            scorer = original(config, data, context)
            fitted_on[id(scorer)] = scorer, pairs(data.ratings, data.events)
            return scorer

        return fit

    def watch_score(original):
        def score(scored, model, held, *rest):
            scorer = scored.model_set.scorers[model]
            for member in getattr(scorer, "members", [scorer]) if model == "rating_blend" else [scorer]:
                seen = fitted_on[id(member)][1] if model != "list_blend" else set()
                judged.append(
                    (model, pairs(held), seen | pairs(scored.model_set.data.ratings, scored.model_set.data.events))
                )
            return original(scored, model, held, *rest)

        return score

    def watch_replay(replay, cases, pipeline, models, original=list_selection.score_replay):
        new = [(case.user, item) for case in cases for item in case.items.tolist()]
        held = {user * data.n_items + item for user, item in new} - pairs(data.events)  # an event may come earlier
        for model in set(models) - {"list_blend"}:
            judged.append((model, held, fitted_on[id(pipeline.model_set.scorers[model])][1]))
        return original(replay, cases, pipeline, models)

    def watch_blend(train, held, *rest, original=list_selection.learn_recipe):
        judged.append(("list_blend", pairs(*held) - pairs(data.events), pairs(train.ratings, train.events)))
        return original(train, held, *rest)

    for model in MODELS.values():
        monkeypatch.setattr(model, "fit", watch_fit(model.fit))
    monkeypatch.setattr(rating_selection, "score_ratings", watch_score(rating_selection.score_ratings))
    monkeypatch.setattr(list_selection, "score_replay", watch_replay)
    monkeypatch.setattr(list_selection, "learn_recipe", watch_blend)
    default(data)
    assert {model for model, _, _ in judged} >= {*CORE, "baseline", "popular", "bayes_mf", "list_blend"}
    assert all(held and seen and not held & seen for _, held, seen in judged)


@pytest.mark.parametrize("rows", [[(1, 1, 4)], [(user, user % 3 + 1, user % 5) for user in range(1, 11)]])
def test_a_handful_of_ratings_gives_a_model_and_an_interval(rows):
    findings, model_set = default(dataset(rows))
    rating, low, high, _ = predict_one(model_set.trained, model_set.rating_model, 1, 1, np.nan)
    assert low < rating < high
    assert "fewer than" in findings.left_out["bayes_mf"]


def test_events_alone_give_lists_and_no_rating_model():
    ratings = planted()[0].ratings
    events = ratings.select(ratings.values > 3.3)
    findings, model_set = default(Dataset.of(Interactions.from_pairs((events.n_rows, events.n_columns)), events))
    assert model_set.rating_model is None and findings.left_out["svdpp"] == "there are no ratings"
    assert findings.metrics[model_set.list_model]["ndcg"] > 1.3 * findings.metrics["popular"]["ndcg"]


def test_a_named_model_that_is_clearly_worse_gives_way_to_the_baseline():
    findings, model_set = default(planted()[0], {"bias_svd": {"epochs": 1, "learning_rate": 1e-6}})
    assert model_set.rating_model == "baseline" and not findings.faults


def test_a_model_beyond_the_budget_is_left_out_with_the_reason():
    count = 3_000_000
    planned = plan(TrainingInput(dataset([(user, count - user, 3) for user in range(1, 300)])), TrainingRequest())
    assert "budget" in planned.left_out["bayes_mf"] and set(CORE) <= set(planned.configs)


def test_stacking_finds_the_weights_and_drops_what_does_not_help():
    first, second, correction, noise, useless = np.random.default_rng(0).normal(size=(5, 5000))
    truth = 1 + 0.7 * first + 0.3 * second + 0.1 * noise
    models = {"first": first, "second": second, "useless": useless}
    found = stack(models, correction[:, None], truth, "first")
    assert found.weights == pytest.approx({"first": 0.7, "second": 0.3}, abs=0.01)
    assert found.offset == pytest.approx(1, abs=0.01) and not found.corrections
    corrected = stack(models, correction[:, None], truth - correction / 2, "first")
    assert corrected.corrections == pytest.approx([-0.5], abs=0.01)


def test_the_session_bias_is_the_departure_of_nearby_ratings_from_the_users_usual_level():
    ratings = Interactions.from_pairs((2, 4), [1, 1, 1], [1, 2, 3], [5, 1, 4], times=[1000, 1060, np.nan])
    found = session_bias_columns(
        Dataset.of(ratings), np.full(4, 3, np.float32), np.int32([1, 1]), np.array([1000, np.nan])
    )
    # Residuals 2, −2 and 1 put the usual level at 1/7. Over a minute they count 1, 1/2 and, undated, not at all.
    assert found[0, 1] == pytest.approx((2 - 1 - 1.5 / 7) / (2 + 1.5))
    assert not found[1].any()


def test_ratings_are_judged_and_calibrated_on_users_later_ratings():
    """Ratings come in sessions of five that share a bias, which is plain in the middle of one and unknown before."""
    random = np.random.default_rng(0)
    users, items = (each.ravel() + 1 for each in np.indices((400, 30)))
    places = random.permuted(np.tile(np.arange(30), (400, 1)), axis=1).ravel()
    values = 2.5 + random.normal(0, 0.8, (401, 6))[users, places // 5] + random.normal(0, 0.2, len(users))
    times = START + places // 5 * 10**7 + places % 5
    ratings = Interactions.from_pairs((401, 31), users, items, values.clip(0, 5), times=times)
    train, later, _ = splits.last(Dataset.of(ratings), 5)
    findings, model_set = default(train)
    served = score_ratings(model_set.trained, model_set.rating_model, undated(later)).metrics
    assert findings.metrics[model_set.rating_model]["rmse"] == pytest.approx(served["rmse"], rel=0.12)
    assert 0.74 < served["interval_coverage"] < 0.86


def test_the_source_is_baseline_only_for_the_baselines_own_answer():
    data, _ = planted(users=200, items=40)
    ratings = data.ratings.select((data.ratings.columns < 39) & (data.ratings.rows() < 199))
    described = {number: {"kind": str(number % 2)} for number in (*range(1, 39), 40)}
    _, model_set = default(Dataset.of(ratings, users=described | {200: {"kind": "0"}}, items=described))
    users, items = np.int32([1, 1, 199, 0, 1, 200]), np.int32([39, 77, 1, 1, 40, 1])
    ours, baseline = (
        predict(model_set.trained, name, users, items, np.full(6, np.nan))
        for name in (model_set.rating_model, "baseline")
    )
    assert ours.sources.tolist() == ["baseline"] * 4 + ["content"] * 2
    assert (ours.ratings == baseline.ratings).tolist() == [True] * 4 + [False] * 2


def test_the_default_keeps_its_accuracy_on_movielens(real_data, monkeypatch):
    monkeypatch.setattr(BayesMF, "sweeps", lambda *_: 40)
    table = datasets.ratings(real_data, "ml-100k")
    test = splits.last(datasets.dataset(table, table), 5)
    _, model_set = default(test.train)
    ratings = score_ratings(model_set.trained, model_set.rating_model, undated(test.ratings)).metrics
    users = eval_users(test.train, test.feedback, 1000)
    lists = score_lists(ListPipeline.of(model_set), model_set.list_model, test.feedback, users).metrics
    assert ratings["rmse"] < 0.965  # 0.954 when written
    assert 0.77 < ratings["interval_coverage"] < 0.84
    assert lists["ndcg"] > 0.165  # 0.181 when written


def test_the_selection_stored_by_a_released_version_is_read(tmp_path):
    with tarfile.open(ARCHIVES / "sqlite-store0001-snapshot1.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    with closing(open_store(Settings(data_dir=tmp_path))) as database:
        record = database.read(versions.live).report
    selection = Selection.stored_in(record)
    assert (selection.rating_model, selection.list_model) == (record["rating_model"], record["list_model"])
    assert selection.figures.squared_error and set(selection.models) <= set(record["models"])
