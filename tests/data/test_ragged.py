import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.data.ragged import Ragged

batches = st.lists(st.dictionaries(st.integers(0, 5), st.tuples(st.text(max_size=3), st.integers(0, 900)), min_size=1))


@given(batches)
def test_rows_read_back_as_last_written(batches):
    ragged, expected = Ragged(np.uint8), [""] * 6
    ragged.reserve(6)
    for batch in batches:
        texts, before = [text * times for text, times in batch.values()], expected.copy()
        for row, text in zip(batch, texts, strict=True):
            expected[row] = text
        turnover = ragged.put(np.array(list(batch)), [text.encode() for text in texts])
        assert ragged.texts(range(6)) == expected
        assert (turnover is None) == (expected == before) and ragged.filled == sum(map(bool, expected))


def test_rewriting_a_row_does_not_grow_it_without_bound():
    ragged = Ragged(np.uint8)
    for turn in range(2000):
        ragged.put(np.array([0]), [b"%100d" % turn])
    assert len(ragged.arrays[1]) < 10_000
