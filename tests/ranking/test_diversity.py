import numpy as np
import pytest

from app.models.context import FitContext
from app.models.factorization.bias_svd import BiasSVD
from app.ranking.content import Content
from app.ranking.diversity import POOL, depth, diverse_page
from app.ranking.model_set import ModelSet
from app.ranking.ranked_items import top_items
from app.ranking.score_source import ScoreSource
from tests.support.samples import planted

SIZE = 2 * POOL + 31


@pytest.fixture(scope="module")
def listed():
    """Lower numbers score higher, and each run of 20 is a category."""
    data, _ = planted(users=40, items=SIZE - 1, density=0.2)
    model_set = ModelSet(data, {"model": BiasSVD(factors=4, epochs=3).fit(data, FitContext())}, None, "model")
    content = Content()
    content.reserve(SIZE)
    content.put(np.arange(SIZE), [f'["{item // 20}"]' for item in range(SIZE)], *[[""] * SIZE] * 3)
    source = ScoreSource("model", -np.arange(SIZE, dtype=np.float32))

    def page(positions, diversity):
        ranked = top_items(iter([source]), np.arange(SIZE) > 0, depth(positions))
        return diverse_page(ranked, positions, diversity, model_set, content).items.tolist()

    return page


@pytest.mark.parametrize("n", [7, POOL, POOL + 20])
def test_pages_of_a_long_diverse_list_join_up(listed, n):
    whole = listed(range(1000), 0.6)
    assert [item for first in range(0, SIZE + n, n) for item in listed(range(first, first + n), 0.6)] == whole
    assert sorted(whole) == list(range(1, SIZE)) != whole


def test_more_diversity_gives_more_categories(listed):
    counts = [len({item // 20 for item in listed(range(6), diversity)}) for diversity in (0.01, 0.4, 1)]
    assert counts[0] == 1 < counts[1] <= counts[2] == 6
