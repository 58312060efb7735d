"""Writes and new versions that land at the worst moment of a request."""

import asyncio

import pytest

from app.data.fields import now
from app.data.records import RatingColumns
from app.models.baselines.baseline import Baseline
from app.models.baselines.popular import Popular
from app.models.context import FitContext
from app.models.neighbors.item_knn import ItemKNN
from app.ranking import id_index
from app.ranking.model_set import ModelSet
from app.serving import fold_in, user_contexts
from app.serving.service import Service
from app.snapshots.folder import Snapshots
from app.store import events, items, ratings, scenarios, state, users
from app.store.feeds import changes, interactions
from tests.support.samples import checkerboard


def rate(database, user, item):
    database.write(ratings.upsert, RatingColumns.of([{"user_id": user, "item_id": item, "rating": 5}]))


def start_training(settings, database, version="20300101-000000-a"):
    """Reads the data now, and returns what publishes the model."""
    sequence, data = database.read(state.get).sequence, database.read(interactions.dataset)

    def publish():
        configs = {"popular": Popular(), "baseline": Baseline(), "item_knn": ItemKNN()}
        scorers = {name: config.fit(data, FitContext()) for name, config in configs.items()}
        Snapshots(settings).save(version, sequence, ModelSet(data, scorers, "item_knn", "item_knn"))
        database.write(state.put, live_version=version)
        database.change_signal.notify_version()

    return publish


@pytest.fixture
def service(settings, database):
    database.write(ratings.upsert, RatingColumns.of(checkerboard()))
    start_training(settings, database)()
    service = Service(settings, database)
    yield service
    service.live.store_cache.close()


async def listed(service, user, **filters):
    reply = await service.recommender.recommend(user, {"n": 100, **filters})
    return [entry["item_id"] for entry in reply["items"]]


def interrupt(service, monkeypatch, before=None, after=None):
    """Run those around the next read of a history."""
    read = service.live.store_cache.read

    async def interrupted(lookup):
        if "FROM ratings" not in lookup.statement:
            return await read(lookup)
        monkeypatch.undo()
        before and await before()
        found = await read(lookup)
        after and await after()
        return found

    monkeypatch.setattr(service.live.store_cache, "read", interrupted)


def test_a_retrain_that_was_running_does_not_bring_an_erased_user_back(service, settings, database):
    publish = start_training(settings, database, "20300102-000000-b")
    database.write(users.erase, "u0")
    publish()

    async def check():
        assert await listed(service, "u0") == await listed(service, "stranger")
        assert service.live.snapshot.version.endswith("b")

    asyncio.run(check())


def test_a_write_that_overtakes_a_history_is_not_hidden_by_the_cache(service, database, monkeypatch):
    async def overtake():
        rate(database, "u0", "i6")
        await service.live.current()

    async def check():
        rate(database, "u0", "i0")
        interrupt(service, monkeypatch, after=overtake)
        await listed(service, "u0")
        assert "i6" not in await listed(service, "u0")

    asyncio.run(check())


def test_a_history_may_name_an_item_that_the_catalogue_has_yet_to_see(service, database, monkeypatch):
    async def add():
        rate(database, "u0", "brand-new")

    async def check():
        rate(database, "u0", "i0")
        interrupt(service, monkeypatch, before=add)
        assert await listed(service, "u0") == await listed(service, "u0")
        assert "brand-new" in await listed(service, "u1")

    asyncio.run(check())


def test_a_request_keeps_its_version_and_does_not_leave_it_in_the_cache(service, settings, database, monkeypatch):
    async def swap():
        publish = start_training(settings, database, "20300102-000000-b")
        rate(database, "u0", "i6")
        publish()
        await service.live.current()

    async def check():
        rate(database, "u0", "newer-than-a")
        interrupt(service, monkeypatch, before=swap)
        for version in "ab":
            reply = await service.recommender.recommend("u0", {"explain": True})
            assert reply["model_version"].endswith(version)
        assert "i6" not in await listed(service, "u0")

    asyncio.run(check())


def test_a_long_change_log_and_a_small_cache_lose_nothing(service, database, monkeypatch):
    monkeypatch.setattr(id_index, "_MAX_RECENT", 1000)
    monkeypatch.setattr(user_contexts, "_CACHE_BYTES", 30_000)
    many = range(2 * changes.PAGE_ROWS + 7)
    database.write(items.upsert, [{"item_id": f"n{n}", "attributes": {"size": n}} for n in many])
    rows = [{"user_id": f"v{n}", "item_id": f"n{n}", "rating": 5} for n in many]
    database.write(ratings.upsert, RatingColumns.of(rows))

    async def check():
        for n in many[::500]:
            assert await listed(service, f"v{n}", where={"size": {"in": [n, n + 1]}}) == [f"n{n + 1}"]
        pairs = [{"user_id": user, "item_id": "i1"} for n in many[:1200] for user in (f"v{n}", "u1", f"u{n % 3}")]
        for n in range(0, 1200, 100):
            rate(database, f"v{n}", f"i{n // 100}")
        together = (await service.predictor.many(pairs, None))["predictions"][::150]
        alone = [await service.predictor.one(each["user_id"], "i1", None, None, False) for each in together]
        assert [each["rating"] for each in together] == pytest.approx([each["rating"] for each in alone], abs=1e-3)

    asyncio.run(check())


def test_users_who_ask_together_are_answered_as_if_each_were_alone(service, settings, database, monkeypatch):
    monkeypatch.setattr(fold_in, "LONG_HISTORY", 25)
    changed = [f"u{n}" for n in range(40)]
    latest = [{"user_id": user, "item_id": f"i{n % 20}", "rating": 3} for n, user in enumerate(changed)]
    database.write(ratings.upsert, RatingColumns.of(latest, undated=now()))
    database.write(events.add, [{"user_id": "u1", "item_id": "newer", "type": "view"}], 5000)
    database.write(
        ratings.upsert, RatingColumns.of([{"user_id": "u39", "item_id": f"x{n}", "rating": 1} for n in range(30)])
    )
    asked = [(user, []) for user in (*changed, "u0")] + [
        (user, [("i3", 1), ("i4", None)]) for user in (None, "u1", "u2")
    ]

    async def check():
        other = Service(settings, database)
        alone = [await other.recommender.recommend(user, {"explain": True}, more) for user, more in asked]
        other.live.store_cache.close()
        await service.live.current()
        together = (service.recommender.recommend(user, {"explain": True}, more) for user, more in asked)
        assert await asyncio.gather(*together) == alone

    asyncio.run(check())


def test_a_failed_read_is_tried_again_and_an_erased_user_leaves_the_cache(service, database, monkeypatch):
    async def fail():
        raise RuntimeError("no histories")

    async def check():
        for user in ("u0", "u1"):
            rate(database, user, "i0")
        await service.live.current()
        interrupt(service, monkeypatch, before=fail)
        failures = await asyncio.gather(listed(service, "u0"), listed(service, "u1"), return_exceptions=True)
        assert str(failures[0]) == "no histories" and failures[1] == await listed(service, "u1")

        _, before = await asyncio.gather(listed(service, "u0"), listed(service, "u1"))
        database.write(users.erase, "u0")
        assert await listed(service, "u0") == await listed(service, "stranger")
        assert await listed(service, "u1") == before

    asyncio.run(check())


def test_a_merge_does_not_make_other_users_be_read_again(service, database, monkeypatch):
    async def fail():
        raise AssertionError("the history was read again")

    async def check():
        rate(database, "u0", "i0")
        before = await listed(service, "u0")
        rate(database, "visitor", "i0")
        await listed(service, "visitor")
        database.write(users.merge, "u1", "visitor")
        await listed(service, "u1")
        interrupt(service, monkeypatch, before=fail)
        assert await listed(service, "u0") == before

    asyncio.run(check())


def test_filters_on_many_attributes_all_get_answers_and_read_each_attribute_once(service, database, monkeypatch):
    names, reads, page = [f"a{n}" for n in range(40)], [], changes.attribute_page
    database.write(items.upsert, [{"item_id": "i3", "attributes": dict.fromkeys(names, 1)}])
    monkeypatch.setattr(changes, "attribute_page", lambda *arguments: reads.append(1) or page(*arguments))

    async def check():
        wheres = [{name: {"eq": 1} for name in names[first : first + 16]} for first in (0, 16, 32)]
        for _ in range(2):
            answers = asyncio.gather(*(listed(service, None, where=where) for where in wheres))
            assert await asyncio.wait_for(answers, 60) == [["i3"]] * 3
        assert len(reads) == 3

    asyncio.run(check())


def test_a_scenario_outlives_the_model_that_it_names(service, database):
    for model, answering in ("baseline", "baseline"), ("dropped", "item_knn"):
        database.write(scenarios.put, "home", f'{{"base": "for_you", "model": "{model}"}}')
        assert asyncio.run(service.recommender.recommend("u0", {"scenario": "home"}))["model"] == answering


def test_requests_that_saw_one_write_share_one_read_of_the_change_log(service, database, monkeypatch):
    cache, pages = service.live.store_cache, []
    next_page = cache._next_page

    async def slow_page():
        pages.append(await next_page())
        for _ in range(20):
            await asyncio.sleep(0)
        return pages[-1]

    async def scenario():
        await listed(service, "u1")
        monkeypatch.setattr(cache, "_next_page", slow_page)
        rate(database, "u1", "first")
        early = asyncio.create_task(listed(service, "u2"))
        while not pages:
            await asyncio.sleep(0)
        await asyncio.gather(early, listed(service, "u2"))
        assert len(pages) == 1

        rate(database, "u1", "second")
        early = asyncio.create_task(listed(service, "u2"))
        while len(pages) < 2:
            await asyncio.sleep(0)
        rate(database, "u1", "third")  # too late for that page
        assert "third" in await listed(service, "u2")
        await early

    asyncio.run(scenario())
