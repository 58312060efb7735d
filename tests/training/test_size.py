"""A version holds rows only for the users from whom the models learn, and everyone else is still served."""

import asyncio

import numpy as np
import pytest

from app.data.records import RatingColumns
from app.data.visitors import MIN_VISITORS
from app.ranking.activity import ROW
from app.serving.service import Service
from app.store import events, ratings, users
from app.store.numbering import user_numbers
from tests.support.samples import START
from tests.training.test_retrain import Site

MODELS = "item_knn,user_knn,bias_svd,ials"


def add_visitors(site, count):
    """Every other one views item 7, and the rest an item that nobody else has met."""
    rows = [
        {
            "user_id": f"v{n}",
            "item_id": "fad" if n % 2 else "7",
            "type": "view",
            "timestamp": (START + 10**7 + n) * 1000,
        }
        for n in range(count)
    ]
    site.database.write(events.add, rows)


def size_of(site):
    return sum(file.stat().st_size for file in (site.snapshots.root / site.live).iterdir())


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("plain"), MODELS)
    site.grow(0, 1)
    site.retrain()
    yield site
    site.database.close()


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """The same ratings, by users whose numbers follow those of many who left nothing, and one-event visitors."""
    site = Site(tmp_path_factory.mktemp("crowded"), MODELS)
    site.database.write(user_numbers, [f"gone{n}" for n in range(20_000)])
    site.database.write(users.erase, "gone0")
    site.grow(0, 1)
    add_visitors(site, 2 * MIN_VISITORS)
    site.retrain()
    yield site
    site.database.close()


def ask(site, question):
    service = Service(site.settings, site.database)
    try:
        return asyncio.run(question(service))
    finally:
        service.live.store_cache.close()


def test_users_who_teach_nothing_cost_little(plain, crowded):
    assert size_of(crowded) < size_of(plain) + 30 * 2 * MIN_VISITORS


def test_a_user_is_served_from_their_own_row(plain, crowded):
    async def answers(service):
        pairs = [{"user_id": user, "item_id": "3"} for user in ("5", "399", "nobody", "gone5")]
        many = (await service.predictor.many(pairs, "baseline"))["predictions"]
        one = await service.predictor.one("399", "3", None, "baseline", False)
        listed = await service.recommender.recommend("399", {"n": 3, "model": "item_knn"})
        return [(each["rating"], each["source"]) for each in (*many, one)], [
            each["item_id"] for each in listed["items"]
        ]

    assert ask(crowded, answers) == ask(plain, answers)


def test_a_visitor_counts_for_popularity_and_gets_a_list_of_their_own(crowded):
    async def lists(service):
        asked = (None, "popular"), ("v0", "item_knn")
        return [(await service.recommender.recommend(user, {"model": model}))["items"] for user, model in asked]

    popular, own = ask(crowded, lists)
    assert {each["item_id"] for each in popular[:2]} == {"7", "fad"}
    assert own[0]["source"] == "fold_in"


def test_live_counts_follow_visitors_who_return_or_are_erased(crowded):
    async def likes(service):
        await service.recommender.recommend(None, {})
        item = service.live.store_cache.catalogue.index.find("fad")
        return service.users.activity(service.live.snapshot).counts[ROW["likes"], item]

    assert ask(crowded, likes) == MIN_VISITORS
    crowded.database.write(ratings.upsert, RatingColumns(["v1"], ["3"], [5.0], [None], [None]))
    crowded.database.write(users.erase, "v3")
    assert ask(crowded, likes) == MIN_VISITORS - 1


def test_an_erased_user_is_no_neighbour_although_rows_and_numbers_differ(crowded):
    async def erased_rows(service):
        return np.flatnonzero((await service.live.current()).model_set.scorers["user_knn"].erased).tolist()

    number = crowded.database.read(users.get, "200").number
    crowded.database.write(users.erase, "200")
    assert ask(crowded, erased_rows) == [crowded.snapshots.load(crowded.live).model_set.data.row_of(number)] != [0]


def test_a_store_of_nothing_but_visitors_trains(tmp_path):
    site = Site(tmp_path, None)
    add_visitors(site, MIN_VISITORS)
    assert site.retrain().result["data"]["users"] == MIN_VISITORS
    listed = ask(site, lambda service: service.recommender.recommend("v0", {}))
    assert listed["items"][0]["item_id"] == "fad"
    site.database.close()
