import numpy as np
import orjson
from hypothesis import given
from hypothesis import strategies as st

from app.kernels.ranking.cold_start import nearest_rows
from app.kernels.ranking.terms import MAX_TERMS
from app.ranking.content import Content

ONE = np.ones(1, np.float32)


def content_of(*items):
    content = Content()
    content.reserve(len(items))
    columns = [[orjson.dumps(item[name]).decode() if item.get(name) else "" for item in items] for name in ("c", "a")]
    content.put(
        np.arange(len(items)), *columns, *([item.get(name, "") for item in items] for name in ("title", "text"))
    )
    return content


def likeness(content, item, size):
    return content.likeness(np.array([item], np.int32), ONE, np.ones(size, bool))


def test_case_plurals_punctuation_and_order_do_not_matter():
    content = content_of({"title": "Éclair—Recipes!"}, {"text": "recipe: éclairs"}, {"text": "unrelated"})
    assert np.allclose(likeness(content, 0, 3), [1, 1, 0])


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
        assert len(set(terms[start:stop])) == stop - start <= MAX_TERMS


def test_nearest_rows_agree_with_a_full_scan():
    random = np.random.default_rng(0)
    content = content_of(*({"text": " ".join(f"w{n}" for n in random.integers(60, size=8))} for _ in range(100)))
    spans, terms = content.terms.arrays
    places, found = nearest_rows(spans[:90].copy(), spans[90:100].copy(), terms, content.squares, 5)
    for probe in range(10):
        every = likeness(content, 90 + probe, 90)
        assert np.allclose(found[probe], np.sort(every)[:-6:-1]) and np.allclose(every[places[probe]], found[probe])


categories = st.lists(st.sampled_from("abcdefg"))


@given(st.lists(categories, min_size=1), categories)
def test_a_category_filter_finds_the_items_that_are_in_any(held, wanted):
    content = content_of(*({"c": each} for each in held))
    assert content.in_categories(wanted, len(held)).tolist() == [bool(set(each) & set(wanted)) for each in held]
