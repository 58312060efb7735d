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


@given(batches)
def test_equal_rows_move_as_equal_bytes_whatever_their_past(batches):
    seasoned, fresh, given_home = Ragged(np.uint8), Ragged(np.uint8), []
    seasoned.reserve(20)
    fresh.reserve(6)
    for batch in [*batches, {0: ("x", 1)}]:
        seasoned.put(np.array(list(batch)), [text.encode() * times for text, times in batch.values()])
    expected = seasoned.texts(range(6))
    fresh.put(np.arange(6), [text.encode() for text in expected])
    for ragged in (seasoned, fresh):
        ragged.move(6, lambda pages: given_home.append(bytes(pages)) or pages)
    assert len(given_home) == 4 and given_home[:2] == given_home[2:]

    seasoned.reserve(100)
    seasoned.put(np.array([99]), [b"y" * 5000])
    assert seasoned.texts([*range(6), 99]) == [*expected, "y" * 5000]
