"""A film site where everyone rates the blockbusters, and a quarter of the users some horror films too."""

from dataclasses import replace

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.event_log import no_events
from app.data.sparse import Interactions
from app.models.baselines.popular import Popular
from app.models.blends.list_blend import ListRecipe
from app.models.context import FitContext
from app.ranking.catalogue import Catalogue
from app.ranking.model_set import LIST_BLEND, POPULAR, ModelSet, UserBatch
from app.ranking.pipeline import ListPipeline
from app.ranking.ranker.network import Ranker
from app.ranking.request import ListRequest
from app.ranking.user_context import UserContext
from app.training.ranker_training import fit_network
from tests.support.descriptions import describe

USERS, ITEMS = 400, 201
HORROR, BLOCKBUSTERS = range(1, 21), range(21, 61)


@pytest.fixture(scope="module")
def model_set():
    chances = np.full((USERS, ITEMS), 0.02)
    chances[::4, HORROR], chances[:, BLOCKBUSTERS] = 0.15, 0.7
    chances[0] = chances[:, 0] = 0
    users, items = np.nonzero(np.random.default_rng(0).random(chances.shape) < chances)
    data = Dataset.of(Interactions.from_pairs(chances.shape, users, items, np.full(len(users), 5)))
    scorers = {LIST_BLEND: ListRecipe().fit(data, FitContext()), POPULAR: Popular().fit(data, FitContext())}
    return ModelSet(data, scorers, None, LIST_BLEND, ranker=Ranker(fit_network([]), np.empty(0, np.float32)))


def listed(model_set, liked, described=True, page=range(10)):
    catalogue = Catalogue.blank(ITEMS)
    if described:
        describe(catalogue.content, {item: {"c": ["film"] + ["horror"] * (item in HORROR)} for item in range(1, ITEMS)})
    ratings = Interactions.from_pairs((1, ITEMS), [0] * len(liked), liked, [5] * len(liked))
    user = UserContext.of(UserBatch(model_set, model_set.data.with_users(ratings, no_events(1, ITEMS), {})), 0)
    return ListPipeline.of(model_set, catalogue).run(ListRequest(page, user=user)).items.tolist()


def test_a_fan_of_one_category_gets_mostly_that_and_not_blockbusters(model_set):
    without, found = (listed(model_set, HORROR[:5], described) for described in (False, True))
    assert np.isin(without, HORROR).sum() < 5 < np.isin(found, HORROR).sum()


def test_a_fans_pages_reach_every_item_once(model_set):
    pages = [listed(model_set, HORROR[:5], page=range(first, first + 50)) for first in range(0, 200, 50)]
    assert sorted(np.concatenate(pages)) == list(range(6, ITEMS))


@pytest.mark.parametrize("liked", [HORROR[:2], [*HORROR[:4], BLOCKBUSTERS[0]]], ids=["few", "mixed"])
def test_a_category_that_may_be_shared_by_chance_changes_nothing(model_set, liked):
    assert listed(model_set, liked) == listed(model_set, liked, described=False)


def test_a_store_of_mostly_events_is_left_to_the_ranker(model_set):
    data = model_set.data
    of_events = replace(model_set, data=Dataset.of(Interactions.from_pairs((USERS, ITEMS)), data.ratings))
    assert listed(of_events, HORROR[:5]) == listed(of_events, HORROR[:5], described=False)
