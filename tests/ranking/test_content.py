import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.kernels.ranking.terms import MAX_TERMS, WEIGHT_BITS
from tests.support.descriptions import content_of


def likeness(content, item, size):
    return content.likeness(np.array([item], np.int32), np.ones(1, np.float32), np.ones(size, bool))


def test_case_punctuation_and_order_do_not_matter():
    content = content_of({"title": "Éclair—Recipes!"}, {"text": "recipes: E\u0301CLAIR"}, {"text": "unrelated"})
    assert np.allclose(likeness(content, 0, 3), [1, 1, 0])


@pytest.mark.parametrize("field", ["title", "text"])
@pytest.mark.parametrize(
    ("asked", "alike", "unlike"),
    [
        ("recipe", "recipes", "ladder"),
        ("красная книга", "о книгах", "синий стол"),
        ("кот", "коты", "кит"),
        ("Kaffeemaschine", "Espressomaschinen", "Gartenschlauch"),
        ("Schuhe", "Damenlaufschuh", "Winterjacke"),
        ("อาหารแมวรสปลา", "ของเล่นแมว", "รองเท้าวิ่ง"),
        ("東京の夜景", "京都と東京", "大阪"),
        ("서울에서", "서울의 밤", "부산"),
    ],
)
def test_inflected_compound_and_unspaced_words_match(field, asked, alike, unlike):
    _, near, far = likeness(content_of(*({field: each} for each in (asked, alike, unlike))), 0, 3)
    assert near > 0.01 and far == 0


def test_embeddings_are_compared_with_those_of_their_own_length():
    vectors = [3e-9, 0], [8, 6], [-1, 0], [1, 0, 0], [0, 0]
    assert np.allclose(
        likeness(content_of(*({"e": each} for each in vectors)), 0, 5), [0.5, 0.4, -0.5, 0, 0], atol=0.01
    )


def test_labels_match_whole_and_numbers_not_at_all():
    first = {"c": ["sci fi", "x"], "a": {"price": 5, "brand": "acme"}}
    others = {"c": ["y", "sci fi"]}, {"a": {"brand": "acme", "n": 1}}, {"c": ["sci"], "a": {"price": 5, "by": "acme"}}
    assert (likeness(content_of(first, *others), 0, 4) > 0).tolist() == [True, True, True, False]


texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
described = st.fixed_dictionaries(
    {"c": st.lists(texts), "a": st.dictionaries(texts, texts | st.integers(0, 9)), "title": texts, "text": texts}
)


@given(st.lists(described, min_size=1, max_size=4))
def test_an_items_terms_are_few_distinct_and_depend_on_it_alone(items):
    spans, terms = content_of(*items).terms.arrays
    for (start, stop), item in zip(spans, items, strict=False):
        [[first, last]], alone = content_of(item).terms.arrays
        assert terms[start:stop].tolist() == alone[first:last].tolist()
        assert len(set(terms[start:stop] >> WEIGHT_BITS)) == stop - start <= MAX_TERMS


def test_category_overlap_is_full_where_an_item_has_none():
    content = content_of({"c": ["a", "b"]}, {"c": ["b", "c"]}, {"c": ["d"]}, {})
    assert np.allclose(content.category_overlaps(0, np.arange(4, dtype=np.int32)), [1, 1 / 3, 0, 1])


categories = st.lists(st.sampled_from("abcdefg"))


@given(st.lists(categories, min_size=1), categories)
def test_a_category_filter_finds_the_items_that_are_in_any(held, wanted):
    content = content_of(*({"c": each} for each in held))
    assert content.in_categories(wanted, len(held)).tolist() == [bool(set(each) & set(wanted)) for each in held]
