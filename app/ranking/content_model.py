"""What a retrain learns about descriptions: which learnt items one is like, and which audience it predicts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.data.arrays import Array, Floats, Numbers, Stored
from app.data.dataset import Dataset
from app.data.sparse import Sparse
from app.kernels.neighbors.scoring import weighted_rows
from app.kernels.ranking.selection import best
from app.kernels.ranking.terms import TERMS, unit_rows
from app.models.factorization.decomposition import truncated_svd
from app.ranking.content import Content, rarity

NEIGHBORS, FACTORS = 64, 48  # the factors fill whole SIMD vectors
# These bound the work of a retrain, and of placing one item, whatever the size of the data.
_MAX_ANCHORS, _MAX_LIKES, _EMBEDDING_AXES = 20_000, 1_000_000, 256
_RIDGE, _RIDGE_STEPS = 3.0, 10
_EMBEDDING_IN_RIDGE, _EMBEDDING_IN_LIKENESS = 0.4, 0.25


@dataclass(frozen=True, eq=False)
class ContentModel(Stored, tag="ContentModel"):
    """A kernel ridge regression from descriptions onto the item factors of the likes' truncated SVD.

    It learns from the anchors: the best known of the described items. The kernel is the cosine between two items'
    terms, plus that between their embeddings. An item's predicted factors are Σ_a kernel(item, a) · coefficients[a].
    """

    anchors: Numbers
    anchor_of: Numbers  # by item: its place in `anchors`, or −1
    rarity: Floats  # by term
    postings: Sparse  # terms by anchors
    centre: Floats  # of the anchors' embeddings; empty if they have none
    axes: Floats  # the main directions of those, as columns
    embeddings: Floats  # the anchors', along the axes
    coefficients: Floats
    tastes: Floats  # what liking each anchor adds to a user's factors

    @classmethod
    def fit(cls, data: Dataset, content: Content) -> Self | None:
        """Return None if no item has both a description and a user."""
        anchors = _anchors(data, content)
        if not len(anchors):
            return None
        anchor_of = np.full(data.n_items, -1, np.int32)
        anchor_of[anchors] = np.arange(len(anchors))
        holders = np.bincount(unit_rows(content.terms.arrays, np.ones(TERMS, np.float32), anchors)[1], minlength=TERMS)
        weights = rarity(holders, len(anchors))
        weights[holders < 2] /= 2
        terms = Sparse(*unit_rows(content.terms.arrays, weights, anchors), TERMS)
        centre, axes, embeddings = _main_directions([content.embedding(item) for item in anchors.tolist()])
        factors, tastes = _factors(data, anchors)
        coefficients = _ridge(terms.matrix()[:, holders > 0], embeddings, factors)
        return cls(anchors, anchor_of, weights, terms.transpose()[0], centre, axes, embeddings, coefficients, tastes)

    def compare(self, content: Content, item: int) -> tuple[Floats, Floats]:
        """Return the item's likeness to each anchor, from 0 to 1, and the kernel between them."""
        _, terms, weights = unit_rows(content.terms.arrays, self.rarity, np.array([item], np.int32))
        likeness = kernel = weighted_rows(self.postings.arrays, terms, weights, len(self.anchors)).clip(min=0)
        if len(self.centre) and len(embedding := content.embedding(item)) == len(self.centre):
            meanings = self.embeddings @ _unit((embedding - self.centre) @ self.axes)
            kernel = likeness + _EMBEDDING_IN_RIDGE * meanings
            share = _EMBEDDING_IN_LIKENESS if len(terms) else 1
            likeness = (1 - share) * likeness + share * meanings.clip(min=0) ** 2
        return likeness, kernel

    def read(self, content: Content, item: int) -> tuple[Numbers, Floats, Floats]:
        """Return the other anchors most like the item, their likenesses (0 for none), and its predicted factors."""
        likeness, kernel = self.compare(content, item)
        nearest = best(likeness, (likeness > 0) & (self.anchors != item), NEIGHBORS)
        neighbors, found = np.zeros(NEIGHBORS, np.int32), np.zeros(NEIGHBORS, np.float32)
        neighbors[: len(nearest)], found[: len(nearest)] = nearest, likeness[nearest]
        return neighbors, found, kernel @ self.coefficients


def _anchors(data: Dataset, content: Content) -> Numbers:
    """Return the best known described items, shuffled: a tie in likeness must not favour hits or the oldest items."""
    counts = data.feedback.column_counts.astype(np.float32)[: len(content.checksums)]
    chosen = best(counts, (counts > 0) & (content.checksums[: len(counts)] > 0), _MAX_ANCHORS)
    return chosen[np.argsort(chosen.astype(np.int64) * 2654435761 % 2**32)]


def _main_directions(vectors: list[Floats]) -> tuple[Floats, Floats, Floats]:
    """Return the centre and principal axes of the vectors of the commonest length, and every vector along those."""
    lengths = np.array(list(map(len, vectors)))
    width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    rows = np.array([vector for vector in vectors if len(vector) == width])
    centre = rows.sum(axis=0) / np.float32(len(rows) + 1)  # so that a lone vector keeps a direction
    rows -= centre
    axes = np.random.default_rng(0).standard_normal((width, min(width, _EMBEDDING_AXES)), np.float32)
    for _ in range(3):  # subspace iteration
        axes = np.linalg.qr(rows.T @ (rows @ axes)).Q
    placed = np.zeros((len(vectors), axes.shape[1]), np.float32)
    placed[lengths == width] = _unit(rows @ axes)
    return centre, axes, placed


def _unit(vectors: Array) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9), np.float32)


def _factors(data: Dataset, anchors: Numbers) -> tuple[Floats, Floats]:
    """Return the anchors' factors, and what each adds to the factors of a user who likes it.

    The product of the two is about the chance that one user likes both. The stronger patterns count a little more
    than in a plain SVD, since descriptions predict them best.
    """
    likes = data.feedback.matrix((data.feedback.values > 0).astype(np.float32))
    likes = likes[:: 1 + len(data.feedback) // _MAX_LIKES][:, anchors]
    likes.eliminate_zeros()
    values, vectors = truncated_svd(Sparse.of(likes[np.diff(likes.indptr) > 0]), FACTORS)
    factors, tastes = (np.zeros((len(anchors), FACTORS), np.float32) for _ in range(2))
    factors[:, : len(values)], tastes[:, : len(values)] = vectors, vectors * np.sqrt(values / values.mean())
    return factors, tastes


def _ridge(terms: Any, embeddings: Floats, targets: Floats) -> Floats:
    """Solve (kernel + λI) x = targets by conjugate gradients, for all columns at once, without forming the kernel."""
    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    size = np.square(residual).sum(axis=0)
    for _ in range(_RIDGE_STEPS):
        image = terms @ (terms.T @ direction) + _RIDGE * direction
        image += _EMBEDDING_IN_RIDGE * (embeddings @ (embeddings.T @ direction))
        step = size / ((direction * image).sum(axis=0) + 1e-20)
        solution += step * direction
        residual -= step * image
        size, former = np.square(residual).sum(axis=0), size
        direction = residual + size / (former + 1e-20) * direction
    return solution
