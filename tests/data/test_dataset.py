import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.sparse import Interactions


@pytest.mark.parametrize("count", [2, 50_000, 120_001])
def test_the_spread_is_the_standard_deviation_of_all_ratings(count):
    values = np.linspace(1, 5, count)
    data = Dataset.of(Interactions.from_pairs((2, count), np.ones(count), np.arange(count), values))
    assert data.spread == pytest.approx(values.std(), rel=1e-6)
