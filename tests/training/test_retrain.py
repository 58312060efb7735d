"""Whole runs against a store, in this process: the quality check, refits, rollback and retention."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from app.config import Settings
from app.data.fields import DAY, now
from app.data.records import Event, RatingColumns
from app.errors import TrainingError
from app.jobs import retention
from app.jobs.scheduler import take_tick
from app.models.base import ModelConfig
from app.models.baselines.popular import PriorScorer
from app.models.factorization.als import ALS
from app.models.registry import MODELS
from app.snapshots.folder import Snapshots
from app.store import events, jobs, loads, ratings, state, versions
from app.store.engine import transaction
from app.store.engine.migration import open_store
from app.training import plan, quality_gate, retrain
from app.training.selection_result import Figures, Selection
from tests.support.histories import episodes
from tests.support.samples import START, planted
from tests.support.writes import delete_load

SCHEDULED = {"scheduled": True}


class Site:
    """Its users' ratings arrive in the order of time."""

    def __init__(self, folder, models):
        self.settings = Settings(data_dir=folder, threads=1, models=models)
        self.database = open_store(self.settings)
        self.snapshots = Snapshots(self.settings)
        self.matrix = planted(users=400, items=60)[0].ratings

    def post(self, users, items, values, times):
        ids = [list(map(str, each)) for each in (users, items)]
        milliseconds = [int(time) * 1000 for time in times]
        self.database.write(ratings.upsert, RatingColumns(*ids, values.tolist(), milliseconds, [None] * len(users)))

    def view(self, rows):
        self.database.write(
            events.add,
            [Event(user_id=user, item_id=item, type="view", timestamp=int(time)) for user, item, time in rows],
        )

    def grow(self, start, stop):
        matrix = self.matrix
        share = (matrix.times - START) / 10**7
        part = matrix.select((start <= share) & (share < stop))
        self.post(part.rows(), part.columns, part.values, part.times)

    def flood(self, count):
        """Returns the moments between which it was received."""
        random, began = np.random.default_rng(count), now()
        values, times = random.integers(6, size=count).astype(float), np.full(count, START + 10**7)
        self.post(random.integers(1000, 1000 + count // 10, count), random.integers(1, 61, count), values, times)
        return began, now()

    def retrain(self, **request):
        self.database.write(jobs.submit, jobs.RETRAIN, request)
        job = self.database.write(jobs.claim, jobs.RETRAIN)
        retrain.retrain(self.settings, self.database, job)
        return self.database.read(jobs.get, job.job_id)

    @property
    def live(self):
        return self.database.read(state.get).live_version

    @property
    def kept(self):
        return sorted(each.version for each in self.database.read(versions.history))


@pytest.fixture
def site(tmp_path, request):
    site = Site(tmp_path, getattr(request, "param", "item_knn,bias_svd"))
    yield site
    site.database.close()


@pytest.fixture
def later(monkeypatch):
    def advance(days):
        for module in (retrain, transaction):
            monkeypatch.setattr(module, "now", lambda: now() + int(days * DAY))

    return advance


@pytest.mark.parametrize("site", ["auto"], indirect=True)
def test_a_flood_of_random_ratings_is_rejected_until_it_is_taken_out(site, caplog):
    site.grow(0, 1)
    first = site.retrain().result
    assert first["verdict"].startswith("In a replay of")
    span = site.flood(3000)

    job = site.retrain(**SCHEDULED)
    assert job.status == "rejected" and "RMSE" in job.result["verdict"] and "Rejected" in caplog.text
    assert site.kept == site.snapshots.names() == [site.live] == [first["model_version"]]
    assert site.database.read(versions.rejection).verdict == job.result["verdict"]
    site.database.write(take_tick, 1, 2)
    assert not site.database.read(jobs.unfinished, jobs.RETRAIN)

    assert delete_load(site.database, loads.Load("ratings", *span)) > 2000
    job = site.retrain(**SCHEDULED)
    assert job.status == "succeeded" and site.database.read(versions.rejection) is None
    assert job.result["data"] == first["data"]


@pytest.mark.parametrize("site", ["auto"], indirect=True)
def test_ordinary_growth_is_published_from_the_first_few_ratings_on(site):
    for start, stop in [(0, 0.001), (0.001, 0.03), (0.03, 0.15), (0.15, 0.5), (0.5, 1)]:
        site.grow(start, stop)
        job = site.retrain(**SCHEDULED)
        assert job.status == "succeeded" and job.result["contest"] and site.live == job.result["model_version"]
    assert 0 < job.result["list_change"] < 1


def test_noise_alone_is_published(site):
    for count in (400, 1000, 3000):
        site.flood(count)
        assert site.retrain().status == "succeeded"


def test_models_are_selected_daily_on_request_and_for_a_suspect_load(site, later):
    site.grow(0, 0.9)
    first = site.retrain(**SCHEDULED).result
    site.grow(0.9, 0.95)
    refit = site.retrain(**SCHEDULED).result
    assert not refit["contest"] and refit["data"]["ratings"] > first["data"]["ratings"]
    assert refit["models"]["bias_svd"]["metrics"] == first["models"]["bias_svd"]["metrics"]
    assert site.retrain().result["contest"]
    later(1)
    assert site.retrain(**SCHEDULED).result["contest"]
    site.flood(900)  # a tenth, which is less than the growth that calls for a selection
    assert site.retrain(**SCHEDULED).status == "rejected"


@pytest.mark.parametrize("site", ["bayes_mf,item_knn,ials"], indirect=True)
def test_a_refit_takes_fewer_sweeps_and_keeps_nothing_of_what_was_taken_out(site):
    site.grow(0, 1)
    selected = site.retrain().result
    before = site.retrain(**SCHEDULED).result
    assert 4 * len(before["models"]["bayes_mf"]["curve"]) == len(selected["models"]["bayes_mf"]["curve"])
    span = site.flood(40)
    flooded = site.retrain(**SCHEDULED).result
    delete_load(site.database, loads.Load("ratings", *span))
    after = site.retrain(**SCHEDULED).result
    assert not any(each["contest"] for each in (before, flooded, after))

    def scores(result):
        model_set = site.snapshots.load(result["model_version"]).model_set
        return [scorer.scores(model_set.data, 1).tolist() for scorer in model_set.scorers.values()]

    assert scores(after) == scores(before) != scores(flooded)


def test_force_publishes_a_flood_and_waiting_does_not(site, later):
    site.grow(0, 1)
    site.retrain()
    site.flood(2000)
    assert site.retrain().status == "rejected"
    assert "by force" in site.retrain(force=True).result["verdict"]
    site.flood(20_000)
    assert site.retrain(**SCHEDULED).status == "rejected"
    alarm = site.database.read(versions.rejection)
    later(100)
    assert site.retrain(**SCHEDULED).status == "rejected"
    assert site.database.read(versions.rejection).since == alarm.since


def test_a_flood_too_small_to_show_in_the_whole_error_is_rejected(site):
    site.matrix = planted(users=1000, items=60)[0].ratings
    noise = np.random.default_rng(0).normal(0, 1, len(site.matrix))
    site.matrix = replace(site.matrix, values=np.clip(site.matrix.values + noise, 0, 5))
    site.grow(0, 1)
    site.retrain()
    site.flood(2000)
    job = site.retrain(**SCHEDULED)
    assert job.status == "rejected" and "look random" in job.result["verdict"]


@pytest.mark.parametrize("step", [0, 1])
def test_trial_data_that_was_easy_to_predict_does_not_block_real_data(site, step):
    users, items = np.indices((40, 10)).reshape(2, -1)
    site.post(users + 5000, items + 5000, 4.0 + step * (items % 2), np.full(len(users), START))
    site.retrain()
    site.grow(0, 0.3)
    assert site.retrain(**SCHEDULED).status == "succeeded"


def test_a_flood_on_a_small_store_is_rejected(site):
    site.grow(0, 0.15)
    site.retrain()
    site.flood(20_000)
    assert site.retrain(**SCHEDULED).status == "rejected"


def members(users=300):
    return [(f"member{user}", f"episode{item}", time) for user, item, _, time in episodes(users)]


@pytest.mark.parametrize("site", ["item_knn"], indirect=True)
def test_short_visits_are_published_though_they_are_harder_to_foresee_than_members(site):
    site.view(members())
    random, first = np.random.default_rng(0), site.retrain().result
    for wave in range(2):  # the first wave's visitors are then known users, though few of them were measured
        starts = START + (wave + 1) * 10**7 + random.integers(10**7, size=1500)
        site.view(
            (f"visitor{start}", f"episode{item + 1}", start + 30 * step)
            for start in starts
            for step, item in enumerate(random.permutation(60)[: random.integers(1, 4)])
        )
        job = site.retrain()
        assert job.status == "succeeded"
    assert job.result["models"]["item_knn"]["metrics"]["ndcg"] < first["models"]["item_knn"]["metrics"]["ndcg"] / 2


@pytest.mark.parametrize("site", ["item_knn"], indirect=True)
def test_a_load_that_spoils_the_same_users_lists_is_rejected(site):
    site.view(members())
    site.retrain()
    random = np.random.default_rng(0)
    site.view((user, f"episode{random.integers(1, 61)}", time + 1000) for user, _, time in members())
    assert "lists for the same users" in site.retrain().result["verdict"]


@pytest.mark.parametrize(("plain_model", "rejected"), [(0.3, False), (0.1, True)])
def test_lists_are_not_rejected_when_only_the_default_has_moved_on_from_old_choices(plain_model, rejected):
    def selection(**ndcg):
        by_user = {name: dict.fromkeys(range(50), value) for name, value in ndcg.items()}
        figures = Figures(scale=(0, 5), interactions=10_000, items=100, ndcg_by_user=by_user)
        return Selection(figures=figures, list_model="list_blend")

    new, live = selection(list_blend=0.1, item_knn=plain_model), selection(list_blend=0.5, item_knn=0.3)
    assert bool(quality_gate.regressions(new, live, check_lists=True)) == rejected


def test_newcomers_whose_ratings_are_harder_to_predict_are_published(site):
    site.grow(0, 1)
    site.retrain()
    matrix = site.matrix.select(np.random.default_rng(0).random(len(site.matrix)) < 0.5)
    site.post(1000 + np.arange(len(matrix)), matrix.columns, matrix.values, matrix.times)
    assert site.retrain().status == "succeeded"


@pytest.mark.parametrize("asked", [{}, SCHEDULED])
def test_swapped_ratings_are_rejected_though_user_and_item_ids_overlap(site, asked):
    site.grow(0, 1)
    site.retrain()
    load = site.matrix.select((site.matrix.rows() > 60) & (site.matrix.times < START + 10**6))
    site.post(load.columns, load.rows(), load.values, load.times)
    job = site.retrain(**asked)
    assert job.status == "rejected" and "user and item swapped" in job.result["verdict"]
    assert site.retrain(force=True).status == site.retrain().status == "succeeded"


@pytest.mark.parametrize("site", ["item_knn"], indirect=True)
def test_swapped_events_are_rejected_even_among_good_ones(site):
    rows = sorted(members(), key=lambda row: row[2] % 7)
    site.view(rows[:1200])
    site.retrain()
    site.view([*rows[1200:], *((item, user, time) for user, item, time in rows[:600])])
    assert "user and item swapped" in site.retrain().result["verdict"]


@pytest.mark.parametrize("site", ["auto"], indirect=True)
def test_a_store_of_events_hears_of_its_replay_and_nothing_of_rating_models(site):
    site.view(members())
    result = site.retrain().result
    first_list, next_click = result["replay"]["first_list"], result["replay"]["next_click"]
    assert first_list["outcome"] != "better" and next_click["outcome"] == "better"  # everyone comes only once
    assert result["verdict"].startswith("In a replay") and "first list beat" not in result["verdict"]
    assert not result["left_out"] and "rating" not in result["verdict"]
    assert site.retrain(**SCHEDULED).result["replay"] == result["replay"]
    assert site.retrain(models={"als": {}}).result["left_out"] == {"als": "there are no ratings"}


def test_only_a_rating_model_is_judged_on_ratings_and_lists_fall_back_to_popularity(site):
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((400, 200)) < 3 / np.arange(3, 203))
    values = np.where(random.random(len(users)) < 0.2 - items / 1000, 2.0, 5.0)  # the obscure are liked best
    site.post(users, items, values, START + random.integers(10**7, size=len(users)))
    site.retrain()
    request = {"models": {"als": {}}, "only": True}
    job = site.retrain(**request)
    assert (job.status, job.result["rating_model"], job.result["list_model"]) == ("succeeded", "als", "popular")
    assert site.retrain(**request, force=True).result["list_model"] == "als"


def test_a_model_worse_than_the_baseline_is_rejected_without_raising_the_alarm(site):
    site.grow(0, 1)
    request = {"models": {"bias_svd": {"epochs": 1, "learning_rate": 1e-6}}, "only": True}
    assert "worse than the baseline" in site.retrain(**request).result["verdict"]
    assert site.live is None and site.database.read(versions.rejection) is None
    assert site.retrain(**request, force=True).result["rating_model"] == "bias_svd"
    assert "item_knn" in site.retrain(**SCHEDULED).result["models"]


def test_a_forced_run_of_chosen_models_fits_a_large_store_once(site, monkeypatch):
    site.grow(0, 1)
    sizes, fit = [], ALS.fit
    monkeypatch.setattr(plan, "_CHEAP_TO_VALIDATE", 100)
    monkeypatch.setattr(ALS, "fit", lambda *given: sizes.append(len(given[1].ratings)) or fit(*given))
    result = site.retrain(models={"als": {}}, only=True, force=True).result
    assert sizes == [len(site.matrix)] and result["rating_model"] == result["list_model"] == "als"


def test_an_added_model_stays_changes_no_default_and_cannot_block_later_runs(site, monkeypatch):
    site.grow(0, 1)
    before = site.retrain().result
    site.retrain(models={"als": {"factors": 3}})
    after = site.retrain().result
    assert after["models"]["als"]["served"] and after["models"]["als"]["settings"]["factors"] == 3
    assert (after["rating_model"], after["list_model"]) == (before["rating_model"], before["list_model"])

    def fail(*_):
        raise TrainingError("it broke")

    monkeypatch.setattr(ALS, "fit", fail)
    for request in (SCHEDULED, {}):
        assert "als is left out, because it failed: it broke" in site.retrain(**request).result["verdict"]
    with pytest.raises(TrainingError):
        site.retrain(models={"als": {}})


def test_after_a_scheduled_run_dies_the_next_goes_without_the_added_models(site):
    site.grow(0, 0.1)
    site.retrain(models={"als": {}})
    site.database.write(jobs.submit, jobs.RETRAIN, SCHEDULED)
    site.database.write(jobs.finish, site.database.write(jobs.claim, jobs.RETRAIN), "failed", error="killed")
    assert "als is left out" in site.retrain(**SCHEDULED).result["verdict"]
    assert site.retrain(**SCHEDULED).result["models"]["als"]["served"]


def test_a_rollback_holds_against_a_run_under_way_and_against_the_schedule(site, monkeypatch):
    site.grow(0, 0.9)
    first = site.retrain().result["model_version"]
    site.grow(0.9, 1)
    with monkeypatch.context() as patch:
        patch.setattr(retrain, "warm_up_models", lambda _: site.database.write(versions.activate, first))
        assert "rollback holds" in site.retrain(**SCHEDULED).result["verdict"]
    site.database.write(take_tick, 1, 2)
    assert site.live == first and not site.database.read(jobs.unfinished, jobs.RETRAIN)
    site.database.write(versions.release)
    site.database.write(take_tick, 2, 3)
    assert site.database.read(jobs.unfinished, jobs.RETRAIN)


def test_a_live_version_that_does_not_load_is_replaced_whatever_it_recorded(site):
    site.grow(0, 1)
    shutil.rmtree(site.snapshots.root / site.retrain().result["model_version"])
    site.flood(3000)
    assert site.retrain().result["model_version"] == site.live


def test_only_the_latest_versions_and_the_live_one_are_kept_and_none_other_for_30_days(site, later):
    site.grow(0, 0.01)
    made = [site.retrain().result["model_version"]]
    site.database.write(versions.activate, made[0])
    made += [site.retrain().result["model_version"] for _ in range(retention.KEPT + 1)]
    assert site.kept == site.snapshots.names() == sorted([made[0], *made[2:]])
    (site.snapshots.root / f"20200101-000000-abcdef1-{site.database.read(state.get).store_id}.draft").mkdir()
    later(29.9)
    retention.sweep(site.database, site.snapshots)
    assert site.kept == site.snapshots.names() == [made[0]]


class Newest(ModelConfig):
    """A list model that declares nothing."""

    def fit(self, data, context):
        return PriorScorer(np.arange(data.n_items, dtype=np.float32))


@pytest.mark.parametrize("count", [0.002, 1])
def test_a_new_list_model_is_never_taken_for_a_rating_model(site, monkeypatch, count):
    monkeypatch.setitem(MODELS, "newest", Newest)
    site.grow(0, count)
    result = site.retrain(models={"newest": {}}, only=True, force=True).result
    assert (result["rating_model"], result["list_model"]) == ("baseline", "newest")
