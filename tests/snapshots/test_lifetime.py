"""Versions that belong to another store, are lost, are outdated or do not run."""

import asyncio
import shutil
from contextlib import closing

import pytest

from app.config import Settings
from app.data.arrays import Stored
from app.jobs import retention
from app.jobs.unusable_version import retrain_if_unusable
from app.models.factorization.factor_scorer import FactorScorer
from app.serving.live_version import LiveVersion
from app.snapshots.folder import Snapshots
from app.store import jobs, ratings, state, versions
from app.store.engine.migration import open_store
from app.training.retrain import retrain
from tests.support.load import QUICK, served_version
from tests.support.samples import checkerboard
from tests.support.server import eventually

ONLY_BASELINE = QUICK | {"models": {"baseline": {}}}


class Site:
    def __init__(self, folder):
        self.settings = Settings(data_dir=folder, threads=1)
        self.database, self.snapshots = open_store(self.settings), Snapshots(self.settings)
        self.database.write(ratings.post, [checkerboard()])

    def train(self, request):
        self.database.write(jobs.submit, jobs.RETRAIN, request)
        retrain(self.settings, self.database, self.database.write(jobs.claim, jobs.RETRAIN))
        return self.database.read(state.get).live_version

    def would_retrain(self):
        retrain_if_unusable(self.database, self.snapshots)
        return bool(self.database.read(jobs.unfinished, jobs.RETRAIN))


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "data")
    yield site
    site.database.close()


def test_only_its_own_store_removes_a_version(site, tmp_path):
    version, released = site.train(ONLY_BASELINE), "20260101-000000-abcdef1"  # as 0.1.0 named them
    site.snapshots.save_copy(released, site.snapshots.fetch(version))
    site.database.write(versions.publish, released, site.database.read(state.get), {}, 1)
    wrong = Settings(data_dir=site.settings.data_dir, database_url=f"sqlite:///{tmp_path}/mistyped.db")
    with closing(open_store(wrong)) as other:
        retention.sweep(other, site.snapshots)
    assert site.snapshots.names() == [released, version]

    site.database.write(versions.activate, version)
    retention.sweep(site.database, site.snapshots)
    assert site.snapshots.names() == [version] and not site.database.read(versions.expired)


def test_a_lost_version_is_retrained_with_no_new_data(site, serve):
    lost = site.train(ONLY_BASELINE)
    assert not site.would_retrain()
    shutil.rmtree(site.snapshots.root)
    server = serve(retrain_every="300d", models="baseline", forked=True)
    eventually(lambda: server.call("GET", "/health/ready")["model_version"], 60)
    assert served_version(server) != lost


def test_the_other_models_answer_while_an_outdated_one_is_retrained(site, monkeypatch):
    version = site.train(QUICK | {"models": QUICK["models"] | {"baseline": {}}})
    before = site.snapshots.load(version).model_set
    assert "bias_svd" in (before.rating_model, before.list_model)
    monkeypatch.delitem(Stored.by_tag, FactorScorer.tag)

    snapshot = site.snapshots.load(version)
    assert snapshot.outdated == ("bias_svd",)
    assert set(snapshot.model_set.scorers) == set(before.scorers) - {"bias_svd"}
    assert snapshot.model_set.for_ratings(None) == "baseline" and snapshot.model_set.for_lists(None)
    live = LiveVersion(site.settings, site.database)
    with closing(live.store_cache):
        assert (asyncio.run(live.current()).version, live.fault) == (version, None)
    assert site.would_retrain()


def test_a_version_whose_warm_up_fails_leaves_the_good_one_serving(site, monkeypatch):
    async def check(live, good):
        assert (await live.current()).version == good
        broken = site.train(QUICK)
        monkeypatch.setattr(FactorScorer, "similar", lambda *_: 1 / 0)
        await live.switch_all_workers()
        assert (await live.current()).version == good
        assert broken in live.fault and "ZeroDivisionError" in live.fault

    live = LiveVersion(site.settings, site.database)
    with closing(live.store_cache):
        asyncio.run(check(live, site.train(ONLY_BASELINE)))
