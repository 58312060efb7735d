"""After any writes, the live counts are those that a retrain would start from."""

import asyncio
import random

import numpy as np
import pytest

from app.models.baselines.popular import Popular
from app.models.context import FitContext
from app.ranking.activity import HALF_LIVES, TrainedCounts
from app.ranking.model_set import ModelSet
from app.serving.service import Service
from app.snapshots.folder import Snapshots
from app.store import events, ratings, state, users
from app.store.feeds import interactions
from tests.support.samples import START, checkerboard

HOUR = 3_600_000


def publish(settings, database):
    data, version = database.read(interactions.dataset), "20300101-000000-a"
    model_set = ModelSet(data, {"popular": Popular().fit(data, FitContext())}, None, "popular")
    Snapshots(settings).save(version, database.read(state.get).sequence, model_set)
    database.write(state.put, live_version=version)


@pytest.fixture
def service(settings, database):
    rows = [row | {"timestamp": row["timestamp"] * 1000} for row in checkerboard()]
    database.write(ratings.post, [rows])
    publish(settings, database)
    service = Service(settings, database)
    yield service
    service.live.store_cache.close()


async def activity_of(service):
    await service.recommender.recommend(None, {})
    return service.users.activity(service.live.snapshot)


def as_of(counts, origin, now, size):
    faded = np.zeros((len(counts), 100))
    faded[:, : min(counts.shape[1], 100)] = (counts * np.exp2((origin - now) / HALF_LIVES)[:, None])[:, :100]
    return faded[:, :size]


def test_counts_follow_writes_deletes_merges_and_erasures_and_survive_a_restart(service, settings, database):
    choose, clock = random.Random(0), (START + 10**7) * 1000

    async def check():
        nonlocal clock
        for _ in range(60):
            user, other, item = (f"{kind}{choose.randrange(8) * 6}" for kind in "uui")
            clock += choose.choice([1000, HOUR, 200 * HOUR])
            row = {"user_id": user, "item_id": item, "timestamp": clock}
            event = row | {"type": choose.choice(["view", "purchase", "dislike", "impression"])}
            write = choose.choice([
                *[(events.post, [[event]]), (ratings.post, [[row | {"rating": choose.randint(1, 5)}]])] * 3,
                (ratings.delete, user, item),
                (users.erase, user),
                (users.merge, user, other if other != user else "nobody"),
            ])  # fmt: skip
            database.write(*write)
            await activity_of(service)
        restarted, data = Service(settings, database), database.read(interactions.dataset)
        expected = TrainedCounts.of(data)
        for each in (service, restarted):
            live = await activity_of(each)
            assert live.now == expected.now
            assert np.allclose(as_of(live.counts, live.origin, live.now, data.n_items), expected.counts, atol=1e-6)
        restarted.live.store_cache.close()

    asyncio.run(check())


def test_one_users_stray_time_neither_moves_the_clock_nor_outweighs_a_like(service, database):
    async def check():
        before = (await activity_of(service)).now
        database.write(events.post, [[{"user_id": "u1", "item_id": "new", "type": "view"}]])  # years after the rest
        live = await activity_of(service)
        assert live.now == before
        assert live.counts[0, service.live.store_cache.catalogue.index.find("new")] == pytest.approx(1)

    asyncio.run(check())
