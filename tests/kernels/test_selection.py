import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.kernels.ranking.selection import best

scores = st.one_of(st.floats(width=32, allow_subnormal=False), st.sampled_from([-1.0, 0.0, 1.0]))


@given(st.lists(st.tuples(scores, st.booleans()), min_size=1, max_size=200), st.integers(1, 30))
def test_best_equals_a_stable_sort(entries, wanted):
    values, allowed = (np.array([each[0] for each in entries], np.float32) + 0, np.array([each[1] for each in entries]))
    expected = [index for index in np.argsort(-values, kind="stable") if allowed[index] and values[index] > -np.inf]
    assert best(values, allowed, wanted).tolist() == expected[:wanted]


def test_best_of_many_ties_goes_by_index():
    values = np.random.default_rng(0).integers(-3, 3, 5000).astype(np.float32)
    assert best(values, np.ones(5000, bool), 900).tolist() == np.argsort(-values, kind="stable")[:900].tolist()


@pytest.mark.parametrize("wanted", [1, 10, 64, 128, 129])
@pytest.mark.parametrize("size", [100, 3000, 20_000])
def test_best_of_a_long_row_whose_highest_values_come_anywhere(size, wanted):
    random = np.random.default_rng(size + wanted)
    allowed = random.random(size) < 0.7
    for values in (random.normal(size=size), np.arange(size), -np.arange(size), random.integers(0, 2, size)):
        order = np.argsort(-values, kind="stable")
        assert best(values.astype(np.float32), allowed, wanted).tolist() == order[allowed[order]][:wanted].tolist()
