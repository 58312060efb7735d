"""New and young items, in a shop where odd users buy odd items, which are tea, and even users the even ones."""

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.models.blends.list_blend import ListRecipe
from app.models.context import FitContext
from app.ranking.content import Content
from app.ranking.content_model import ContentModel
from app.ranking.placement import Placement
from tests.support.descriptions import describe

USERS, OLD = 200, 60
NEW_TEA, NEW_TOOL = OLD + 1, OLD + 2
KINDS = ("steel hammer", "green tea")


def shop(*more_pairs, embedded=False):
    random = np.random.default_rng(0)
    pairs = {(u, i) for u in range(1, USERS) for i in range(2 - u % 2, OLD + 1, 2) if random.random() < 0.4}
    users, items = zip(*sorted(pairs | set(more_pairs)), strict=True)
    shape = USERS, NEW_TOOL + 1
    data = Dataset.of(Interactions.from_pairs(shape), Interactions.from_pairs(shape, users, items, np.ones(len(users))))
    described = {
        item: {"e": (random.normal(size=8) + 3 * (item % 2)).tolist()}
        if embedded
        else {"title": f"{KINDS[item % 2]} {item}"}
        for item in range(1, NEW_TOOL + 1)
    }
    content = describe(Content(), described)
    return data, ListRecipe().fit(data, FitContext()), content, Placement.fit(data, content)


def given(data, scorer, user):
    span = data.feedback.span(user)
    return scorer.scores(data, user), data.feedback.columns[span], data.feedback.values[span], False


def rank(data, scorer, _, placement, user, item):
    scores = placement.scores(*given(data, scorer, user))
    return int((scores > scores[item]).sum())


@pytest.mark.parametrize("embedded", [False, True])
def test_a_new_item_stands_among_its_kind(embedded):
    trained = shop(embedded=embedded)
    for user, own_kind, other in [(1, NEW_TEA, NEW_TOOL), (2, NEW_TOOL, NEW_TEA)]:
        assert rank(*trained, user, own_kind) <= OLD // 2 < rank(*trained, user, other)


def test_a_new_item_survives_its_first_view_and_then_follows_its_users():
    before, after = shop(), shop((2, NEW_TEA))
    assert rank(*before, 1, NEW_TEA) < 10 and rank(*after, 1, NEW_TEA) < 10
    bought_with_tools = shop(*((user, NEW_TEA) for user in range(2, USERS, 4)))
    assert rank(*bought_with_tools, 4, NEW_TEA) <= OLD // 2 <= rank(*bought_with_tools, 1, NEW_TEA)


def test_only_an_edited_item_is_read_again_and_the_order_of_edits_does_not_matter(monkeypatch):
    data, scorer, content, trained = shop()
    read, original = [], ContentModel.read
    monkeypatch.setattr(ContentModel, "read", lambda *arguments: read.append(arguments[2]) or original(*arguments))
    placement = trained
    for item, title in [(NEW_TEA, "hammer"), (3, "oolong"), (99, "tea"), (NEW_TOOL, ""), (NEW_TEA, "steel")]:
        placement = placement.updated(describe(content, {item: {"title": title}}))
    assert read == [NEW_TEA, 99, NEW_TEA] and placement.items.tolist() == [NEW_TEA, 99]
    at_once = trained.updated(content)
    assert np.array_equal(placement.scores(*given(data, scorer, 1)), at_once.scores(*given(data, scorer, 1)))


def test_a_new_items_reasons_are_the_users_own_and_leave_the_others_alone():
    data, scorer, _, placement = shop()
    arguments, items = given(data, scorer, 1), np.array([NEW_TEA, 1], np.int32)
    own, parts = placement.explain(lambda asked: scorer.explain(data, 1, asked), *arguments, items)
    assert own.tolist() == arguments[1].tolist() and parts[0].min() > 0
    assert np.allclose(parts[1], scorer.explain(data, 1, items[1:])[1][0])


def test_one_shared_user_does_not_make_two_items_alike():
    _, scorer, content, placement = shop((1, NEW_TEA), (1, NEW_TOOL))
    thin, sure = (placement.similar(scorer.similar(item), item, content) for item in (NEW_TEA, 1))
    assert scorer.similar(NEW_TEA).argmax() == NEW_TOOL
    thin[NEW_TEA] = -np.inf
    assert thin.argmax() % 2 == 1 and thin[NEW_TOOL] < sure.max() / 10
