"""What is expected of a user's or an item's vector, learnt from all the others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from app.data.arrays import Array, Floats, Offsets
from app.data.dataset import Dataset
from app.data.sparse import Interactions, Sparse
from app.kernels.bayesian.regression import pattern_product, redraw_coefficients, regressed_means
from app.kernels.support.simd import pad, padded
from app.models.bayesian.random_draws import normals
from app.models.factorization.factor_scorer import UserPrior

_DIRECTIONS = 64
_MIN_ROWS_SEEN = 10  # fewer rows with so little activity say too little of what to expect there
_FIRST_VARIANCE = 0.1  # of each factor; also what the Wishart prior expects


def activity(counts: Offsets) -> Floats:
    """A constant, and two smooth functions of how many ratings a row has."""
    terms = np.ones((len(counts), 3), np.float32)
    terms[:, 1], terms[:, 2] = np.log1p(counts), (1 + counts) ** -0.5
    return terms


@dataclass(frozen=True, eq=False)
class RegressedPrior(UserPrior, tag="RegressedPrior"):
    """The learnt prior mean, which never extrapolates to rows less or more active than those it was learnt on.

    `coefficients` has a row for each partner, then for each attribute, then for each term of `activity`.
    """

    coefficients: Floats
    seen: tuple[float, float, float, float] = (1.0, 1e12, 0.0, 1e12)  # the fewest and most partners, and ratings
    typical: Floats | None = None  # one row: the trained rows' average mean, less their attributes' part

    def means(self, data: Dataset) -> Floats:
        partners = data.pairs if len(data.events) else data.ratings
        return self.of_rows(partners, data.user_features.rows, data.ratings)

    def of_rows(self, partners: Sparse, attributes: Sparse, ratings: Sparse) -> Floats:
        # A snapshot that has no `typical` takes the terms of `activity` for no ratings.
        typical = self.coefficients[-3:-2] + self.coefficients[-1:] if self.typical is None else self.typical
        patterns = (partners.indptr, partners.columns, partners.n_columns), (attributes.indptr, attributes.columns)
        return regressed_means(*patterns, ratings.indptr, self.coefficients, self.seen, typical)


def date_summaries(ratings: Interactions) -> Floats:
    """When each row's ratings were made: first, on average, and how spread out. Centred, so that 0 is "unknown"."""
    dated = ~np.isnan(ratings.times)
    counts = ratings.row_sums(dated.astype(np.float32))
    known = counts > 0
    summaries = np.zeros((ratings.n_rows, 5), np.float32)
    if known.any():
        times = ((ratings.times - np.nanmean(ratings.times)) / (np.nanstd(ratings.times) + 1)).clip(-5, 5)
        first = np.fmin.reduceat(times, ratings.indptr[:-1][known])
        times[~dated] = 0
        mean, square = (ratings.row_sums(each)[known] / counts[known] for each in (times, times * times))
        terms = np.column_stack([first, first**2, mean, mean**2, np.sqrt(np.maximum(square - mean**2, 0))])
        summaries[known] = 0.2 * (terms - terms.mean(axis=0))
    return summaries


class PriorFeatures(NamedTuple):
    """What is known of a side's rows besides their ratings' values."""

    ratings: Sparse
    partners: Sparse  # the rows of the other side that each has a rating or an event with
    partners_t: Sparse  # its transpose
    attributes: Sparse
    dates: Floats


class SparseTerm:
    """Features with a coefficient row each, and one learnt shrinkage for them all."""

    def __init__(self, holders: Sparse, strengths: Floats, size: int) -> None:
        self.holders, self.strengths = holders, strengths
        self.coefficients = padded(holders.n_rows, size)
        self.shrinkage = 8.0
        self.held = holders.row_counts > 0

    def redraw(self, errors: Floats, root: Floats, random: Generator) -> None:
        noise = normals(random, self.holders.n_rows, len(root)) @ root
        noise *= self.held[:, None]
        holders = self.holders.indptr, self.holders.columns
        redraw_coefficients(holders, self.strengths, self.shrinkage, noise, self.coefficients, errors)


class Prior:
    """Row u is drawn from N(m_u, Λ⁻¹), and m_u is linear in what is known of u besides its ratings' values.

    That is: its partners (a user's items, an item's users), both one by one and along the leading singular directions
    of that pattern; its attributes; its dates; and its `activity`.
    Coefficients have covariance Λ⁻¹ / shrinkage.
    """

    def __init__(self, features: PriorFeatures, size: int, random: Generator) -> None:
        ratings, partners, partners_t, attributes, dates = features
        self._size, self._random = size, random
        self._rated = (ratings.row_counts > 0).astype(np.float32)[:, None]
        self._features = partners, attributes, ratings
        self._strengths = (np.maximum(partners.row_counts, 1) ** -0.5).astype(np.float32)
        self._directions = _leading_directions(partners, partners_t, self._strengths, random)
        dense = np.hstack(
            [_sums(partners, self._directions) * self._strengths[:, None], dates, activity(ratings.row_counts)]
        )
        self._dense = dense * self._rated
        self._gram = _gram(self._dense)
        self._slopes = padded(dense.shape[1], size)
        self._shrinkage = np.ones(dense.shape[1])
        rated = self._rated[:, 0]
        self._terms = (
            SparseTerm(partners_t, self._strengths * rated, size),
            SparseTerm(attributes.transpose()[0], rated, size),
        )
        self.means = padded(partners.n_rows, size)
        self.covariance = np.eye(size) * _FIRST_VARIANCE
        self.precision = pad(np.linalg.inv(self.covariance))

    def redraw(self, rows: Floats) -> None:
        size, random = self._size, self._random
        root = pad(np.linalg.cholesky(self.covariance).T)
        errors = (rows - self.means) * self._rated
        lower = np.linalg.cholesky(self._gram + np.diag(self._shrinkage))
        inverse = np.linalg.inv(lower)
        pull = self._dense.T @ errors - self._shrinkage[:, None] * self._slopes
        step = (inverse.T @ (inverse @ pull + random.standard_normal((len(pull), size)) @ root)).astype(np.float32)
        self._slopes += step
        errors -= self._dense @ step
        scatter, count = np.zeros((size, size)), float(self._rated.sum())
        precision = self.precision[:, :size]
        for term in self._terms:
            if len(term.holders):
                term.redraw(errors, root, random)
                own = (term.coefficients.T @ term.coefficients)[:size, :size]
                held = int(term.held.sum())
                term.shrinkage = random.gamma(1 + held * size / 2) / (0.1 + np.vdot(own, precision) / 2)
                scatter += term.shrinkage * own
                count += held
        slopes = self._slopes[:, :size]
        lengths = np.einsum("fk,fk->f", slopes @ precision, slopes)
        self._shrinkage = random.gamma(1 + size / 2, size=len(lengths)) / (0.01 + lengths / 2)
        scatter += (slopes.T * self._shrinkage) @ slopes + (errors.T @ errors)[:size, :size]
        self.means = np.subtract(rows * self._rated, errors, out=errors)
        freedom = size + 2
        precision = _wishart(scatter + freedom * _FIRST_VARIANCE * np.eye(size), count + len(slopes) + freedom, random)
        self.precision, self.covariance = pad(precision), np.linalg.inv(precision)

    def coefficients(self) -> Floats:
        """Return the coefficients in `RegressedPrior`'s layout, with the singular directions spread over partners."""
        partners, attributes = (term.coefficients for term in self._terms)
        return np.vstack(
            [partners + self._directions @ self._slopes[: self._directions.shape[1]], attributes, self._slopes[-3:]]
        )

    def fitted(self, coefficients: Floats) -> tuple[RegressedPrior, Floats]:
        """Return the prior that has those coefficients, and every row's mean under it."""
        partners, attributes, ratings = self._features
        rated = ratings.row_counts > 0
        unbounded = RegressedPrior(coefficients)
        no_attributes = attributes.select(np.zeros(len(attributes), bool))
        # Each row weighs as its ratings: a new item is like the one behind a typical rating, not the many obscure ones.
        shares = (ratings.row_counts / len(ratings)).astype(np.float32)
        typical = shares @ unbounded.of_rows(partners, no_attributes, ratings)
        seen = *_seen_range(partners.row_counts[rated]), *_seen_range(ratings.row_counts[rated])
        prior = RegressedPrior(coefficients, seen, pad(typical[None]))
        return prior, prior.of_rows(*self._features)


def _seen_range(counts: Offsets) -> tuple[float, float]:
    """Return the lowest count that several rows reach down to, and the highest."""
    ordered = np.sort(counts)
    return float(ordered[min(_MIN_ROWS_SEEN, len(ordered) // 2)]), float(ordered[-1])


def _gram(matrix: Floats) -> Array:
    """Return the Gram matrix, computed in double precision, a block of rows at a time."""
    parts = (part.astype(np.float64) for part in np.array_split(matrix, len(matrix) // 50_000 + 1))
    return np.sum([part.T @ part for part in parts], axis=0)  # type: ignore[no-any-return]


def _sums(pattern: Sparse, rows: Array) -> Floats:
    return pattern_product(pattern.indptr, pattern.columns, pad(rows))[:, : rows.shape[1]]


def _leading_directions(partners: Sparse, partners_t: Sparse, strengths: Floats, random: Generator) -> Floats:
    """The leading right singular vectors of the pattern with its rows scaled, by subspace iteration."""
    basis = random.standard_normal((partners.n_columns, _DIRECTIONS + 16), np.float32)
    for _ in range(4):
        image = _sums(partners_t, _sums(partners, basis) * strengths[:, None] ** 2).astype(np.float64)
        squares, turn = np.linalg.eigh(image.T @ image)
        kept = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1]
        basis = (image @ (turn[:, kept] / np.sqrt(squares[kept]))).astype(np.float32)
    return basis[:, :_DIRECTIONS]


def _wishart(scatter: Array, freedom: float, random: Generator) -> Array:
    """A draw with mean freedom · scatter⁻¹, by Bartlett's decomposition."""
    size = len(scatter)
    bartlett = np.tril(random.standard_normal((size, size)), -1)
    np.fill_diagonal(bartlett, np.sqrt(random.chisquare(freedom - np.arange(size))))
    root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
    return root @ root.T
