"""Texts as sequences of word numbers, and words as vectors."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from app.data.arrays import Floats, Numbers
from app.data.sparse import Sparse, offsets_of
from app.models.factorization.decomposition import truncated_svd
from app.models.text.tokens import tokenise

_TOPICS = 48


def encode(texts: Sequence[str], vocabulary: int, words: int) -> list[Numbers]:
    """Each text's first `words` known words, numbered from 1.

    The known words are the `vocabulary` with the highest tf-idf, of those that are in at most half of the texts.
    """
    uses: Counter[str] = Counter()
    holders: Counter[str] = Counter()
    for tokens in map(tokenise, texts):
        uses.update(tokens)
        holders.update(set(tokens))
    count = sum(map(bool, texts))
    telling = [word for word in uses if 2 * holders[word] <= count + 1]
    telling.sort(key=lambda word: -uses[word] * math.log((count + 1) / holders[word]))
    numbers = {word: number for number, word in enumerate(telling[:vocabulary], 1)}
    return [np.array([numbers[word] for word in tokenise(text) if word in numbers][:words], np.int32) for text in texts]


def starting_vectors(texts: list[Numbers], length: int, random: np.random.Generator) -> Floats:
    """A row for each word number, in which words that share texts lie close (latent semantic analysis).

    They stand in for pretrained vectors, in any language: from noise alone, a network learns a few thousand texts
    by heart before it learns what their words have in common.
    """
    bags = [np.unique_counts(text) for text in texts]
    words, uses = (np.concatenate(each) for each in zip(*bags, strict=True))
    weights = np.log1p(uses) * np.log((len(texts) + 1) / np.bincount(words)[words])
    cells = Sparse(offsets_of(np.array([len(bag.values) for bag in bags])), words, weights, words.max(initial=0) + 1)
    weights /= np.sqrt(cells.row_sums(weights**2)).repeat(cells.row_counts)
    values, right = truncated_svd(cells, min(length, _TOPICS))
    topics = right * values
    topics /= (np.linalg.norm(topics, axis=1, keepdims=True) + 1e-6) ** 0.7  # rare words count nearly as much
    vectors = 0.02 * random.standard_normal((cells.n_columns, length), np.float32)
    vectors[:, : len(values)] += topics * (0.5 * math.sqrt(length / len(values)) / (topics.std() + 1e-6))
    return vectors
