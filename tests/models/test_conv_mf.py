import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.errors import InvalidInput, TrainingError
from app.models.baselines.baseline import Baseline
from app.models.context import FitContext
from app.models.factorization.pmf import PMF
from app.models.registry import configure
from app.models.text.conv_mf import ConvMF

jax = pytest.importorskip("jax", reason="needs the text extra")

from app.models.text import text_network  # noqa: E402
from app.models.text.tokens import tokenise  # noqa: E402
from app.models.text.words import encode  # noqa: E402

ITEMS, UNRATED = 260, 20
CONFIG = ConvMF(factors=4, embedding=8, filters=8)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Straße, ＣＡＦÉ 2!", ["strasse", "café", "2"]),
        ("東京のDVDアニメ", ["東", "京", "の", "dvd", "ア", "ニ", "メ"]),
        ("รักเธอ", ["รั", "ก", "เ", "ธ", "อ"]),
        ("हिन्दी फ़िल्म", ["हिन्दी", "फ़िल्म"]),
    ],
)
def test_text_in_any_script_is_split_into_tokens(text, tokens):
    assert tokenise(text) == tokens


def test_the_vocabulary_leaves_out_words_that_most_texts_have():
    texts = encode(["the cat cat", "the dog", "the cat", "the hen", ""], vocabulary=1, words=1)
    assert [text.tolist() for text in texts] == [[1], [], [1], [], []]


@pytest.fixture(scope="module")
def network():
    random = np.random.default_rng(0)
    parameters = text_network.initial(random.normal(size=(9, 3)).astype(np.float32), 2, 2, random)
    texts = [random.integers(1, 9, length) for length in (7, 1, 12)]
    return parameters, texts, text_network.pack(texts, 4, 40)


def plain_network(parameters, text):
    """One text at a time, in double precision."""
    vectors = np.vstack([parameters["embeddings"][text], np.zeros((4, 3))])
    pooled = [
        np.max([(vectors[at : at + kernel.shape[1]] * kernel).sum((1, 2)) for at in range(len(text))], axis=0) + bias
        for kernel, bias in parameters["filters"]
    ]
    hidden = np.tanh(parameters["hidden"][0] @ np.maximum(np.concatenate(pooled), 0) + parameters["hidden"][1])
    return np.tanh(parameters["output"][0] @ hidden + parameters["output"][1])


def test_packed_texts_are_read_as_if_each_were_alone(network):
    parameters, texts, batch = network
    expected = [plain_network(parameters, text) for text in texts]
    np.testing.assert_allclose(text_network.outputs(parameters, batch, 4)[:3], expected, atol=1e-5)


def test_every_layers_gradient_is_the_numerical_one(network):
    (parameters, texts, batch), random = network, np.random.default_rng(1)
    targets, weights = random.normal(size=(4, 2)), np.array([1, 2, 0.5, 0])
    gradients = jax.jit(jax.grad(text_network.loss))(parameters, batch, targets, weights, 1.0)
    leaves, layout = jax.tree.flatten(parameters)

    def loss(leaf, change):
        changed = jax.tree.unflatten(layout, [each + (change if each is leaf else 0.0) for each in leaves])
        return sum(
            weights[n] * np.square(plain_network(changed, text) - targets[n]).sum() for n, text in enumerate(texts)
        )

    for leaf, gradient in zip(leaves, jax.tree.leaves(gradients), strict=True):
        direction = random.normal(size=leaf.shape)
        slope = (loss(leaf, 1e-6 * direction) - loss(leaf, -1e-6 * direction)) / 2e-6
        assert (np.asarray(gradient) * direction).sum() == pytest.approx(slope, rel=1e-3, abs=1e-5)


@pytest.fixture(scope="module")
def films():
    """Users like the films of their own parity, which the text gives away. The last few films are unrated."""
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((100, ITEMS - UNRATED)) < 0.3)
    ratings = Interactions.from_pairs((101, ITEMS + 1), users + 1, items + 1, np.where((users + items) % 2, 1, 5))
    genres = list("宇宙船星銀河"), list("恋愛花結婚夢")
    texts = ("", *("".join(random.choice(genres[item % 2], 4)) for item in range(1, ITEMS + 1)))
    return Dataset.of(ratings, texts=texts)


def error_on_unrated_films(data):
    users, items = (each.ravel().astype(np.int32) for each in np.mgrid[1:101, ITEMS - UNRATED + 1 : ITEMS + 1])
    scorer = CONFIG.fit(data, FitContext())
    assert scorer.knows_cold_items
    return np.sqrt(np.mean((scorer.predict(data, users, items, None) - np.where((users + items) % 2, 1, 5)) ** 2))


def test_an_unrated_film_is_placed_by_its_text(films):
    assert error_on_unrated_films(films) < 0.75 * films.spread


def test_text_that_says_nothing_does_no_harm(films):
    shuffled = replace(films, texts=("", *np.random.default_rng(0).permutation(films.texts[1:])))
    assert error_on_unrated_films(shuffled) == pytest.approx(films.spread, rel=0.05)


def test_text_beats_pmf_and_the_baseline_where_a_film_has_two_ratings(films):
    random = np.random.default_rng(1)
    items = np.arange(1, ITEMS + 1, dtype=np.int32).repeat(12)
    users = np.concatenate([random.choice(150, 12, replace=False) + 1 for _ in range(ITEMS)]).astype(np.int32)
    values, kept = 3 + 0.5 * (-1.0) ** items + random.normal(size=len(items)), np.arange(len(items)) % 12 < 2
    ratings = Interactions.from_pairs((151, ITEMS + 1), users[kept], items[kept], values[kept])
    data, later = Dataset.of(ratings, texts=films.texts), (users[~kept], items[~kept], np.full((~kept).sum(), np.nan))
    with_text, *without = (
        np.std(config.fit(data, FitContext()).predict(data, *later) - values[~kept])
        for config in (CONFIG, PMF(factors=4), Baseline())
    )
    assert with_text < min(without) - 0.02, (with_text, without)


def test_without_text_the_error_says_what_to_do(films):
    with pytest.raises(TrainingError, match="POST /items"):
        CONFIG.fit(replace(films, texts=("",) * films.n_items), FitContext())


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(InvalidInput, match=r"conv_mf: .*nextpick\[text\]"):
        configure({"conv_mf": {}})


def test_serving_never_imports_jax():
    check = (
        "import sys, app.api.application, app.models.registry as registry;"
        "registry.configure({'conv_mf': {}}); sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
