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
from app.models.bayesian.noise import normals
from app.models.factorization.factor_scorer import UserPrior

_DIRECTIONS = 64
_FIRST_VARIANCE = 0.1  # of each factor; also what the Wishart prior expects


def activity(counts: Offsets) -> Floats:
    """A constant, and two smooth functions of how many ratings a row has."""
    terms = np.ones((len(counts), 3), np.float32)
    terms[:, 1], terms[:, 2] = np.log1p(counts), (1 + counts) ** -0.5
    return terms


@dataclass(frozen=True, eq=False)
class RegressedPrior(UserPrior, tag="RegressedPrior"):
    """`coefficients` has a row for each item, then for each attribute, then for each term of `activity`."""

    coefficients: Floats

    def means(self, data: Dataset) -> Floats:
        met = data.feedback if len(data.events) else data.ratings
        return expected_rows(met, data.user_features.rows, data.ratings, self.coefficients)


def expected_rows(met: Sparse, attributes: Sparse, ratings: Sparse, coefficients: Floats) -> Floats:
    partners = met.indptr, met.columns, met.n_columns
    return regressed_means(partners, (attributes.indptr, attributes.columns), ratings.indptr, coefficients)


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


class Known(NamedTuple):
    """What is known of a side's rows besides their ratings' values."""

    ratings: Sparse
    met: Sparse  # by a rating or an event
    met_by: Sparse  # its transpose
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

    That is: whom or what it has met, both one by one and along the leading singular directions of that pattern;
    its attributes; its dates; and its `activity`. Coefficients have covariance Λ⁻¹ / shrinkage.
    """

    def __init__(self, known: Known, size: int, random: Generator) -> None:
        ratings, met, met_by, attributes, dates = known
        self._size, self._random = size, random
        self._rated = (ratings.row_counts > 0).astype(np.float32)[:, None]
        self._known = met, attributes, ratings
        self._strengths = (np.maximum(met.row_counts, 1) ** -0.5).astype(np.float32)
        self._directions = _leading_directions(met, met_by, self._strengths, random)
        dense = np.hstack(
            [_sums(met, self._directions) * self._strengths[:, None], dates, activity(ratings.row_counts)]
        )
        self._dense = dense * self._rated
        self._gram = _gram(self._dense)
        self._slopes = padded(dense.shape[1], size)
        self._shrinkage = np.ones(dense.shape[1])
        rated = self._rated[:, 0]
        self._terms = (
            SparseTerm(met_by, self._strengths * rated, size),
            SparseTerm(attributes.transpose()[0], rated, size),
        )
        self.means = padded(met.n_rows, size)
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
        """As `RegressedPrior` lays them out: the singular directions are spread over the partners."""
        partners, attributes = (term.coefficients for term in self._terms)
        return np.vstack(
            [partners + self._directions @ self._slopes[: self._directions.shape[1]], attributes, self._slopes[-3:]]
        )

    def expected(self, coefficients: Floats) -> Floats:
        """Every row's mean under those coefficients."""
        return expected_rows(*self._known, coefficients)


def _gram(matrix: Floats) -> Array:
    """In double precision, a stretch of rows at a time."""
    parts = (part.astype(np.float64) for part in np.array_split(matrix, len(matrix) // 50_000 + 1))
    return np.sum([part.T @ part for part in parts], axis=0)  # type: ignore[no-any-return]


def _sums(pattern: Sparse, rows: Array) -> Floats:
    return pattern_product(pattern.indptr, pattern.columns, pad(rows))[:, : rows.shape[1]]


def _leading_directions(met: Sparse, met_by: Sparse, strengths: Floats, random: Generator) -> Floats:
    """The leading right singular vectors of the pattern with its rows scaled, by subspace iteration."""
    basis = random.standard_normal((met.n_columns, _DIRECTIONS + 16), np.float32)
    for _ in range(4):
        image = _sums(met_by, _sums(met, basis) * strengths[:, None] ** 2).astype(np.float64)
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
