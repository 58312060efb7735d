import numpy as np
import pytest
from scipy.sparse.linalg import cg

from app.kernels.factorization.conjugate_gradients import STEPS
from app.kernels.support.simd import pad
from app.models.context import FitContext
from app.models.factorization.least_squares import RowProblem
from tests.support.samples import planted


@pytest.mark.parametrize("size", [1, 7, 16, 33, 64])
def test_rows_draws_and_refinements_equal_numpys_and_scipys(size):
    ratings, random = planted(users=12, items=300)[0].ratings, np.random.default_rng(0)
    factors, root = random.normal(size=(ratings.n_columns, size)), random.normal(size=(size, size))
    precision, (pull, noise) = root @ root.T + np.eye(size), random.normal(size=(2, ratings.n_rows, size))
    weights, ridge = (random.uniform(0.5, 2, count).astype(np.float32) for count in (len(ratings), ratings.n_rows))
    problem = RowProblem(ratings.indptr, ratings.columns, weights, ratings.values, pad(precision), ridge, pad(pull))
    solved, drawn = problem.solve(pad(factors), FitContext(2)), problem.solve(pad(factors), noise=pad(noise))
    refined = problem.refine(pad(factors), FitContext(2), guesses=pad(noise))

    assert not solved[:, size:].any() and not refined[:, size:].any()
    for row in range(ratings.n_rows):
        span = ratings.span(row)
        x = factors[ratings.columns[span]]
        normal = precision + ridge[row] * np.eye(size) + (x.T * weights[span]) @ x
        right = pull[row] + ratings.values[span] @ x
        mean, (stepped, _) = np.linalg.solve(normal, right), cg(normal, right, noise[row], rtol=1e-9, maxiter=STEPS)
        np.testing.assert_allclose(refined[row, :size], stepped, atol=1e-3)
        np.testing.assert_allclose(solved[row, :size], mean, atol=1e-4)
        scatter = np.linalg.solve(np.linalg.cholesky(normal).T, noise[row])
        np.testing.assert_allclose(drawn[row, :size], mean + scatter, atol=1e-4)
        _, shares = problem.contributions(pad(factors), row, np.array([5]))
        assert shares.sum() == pytest.approx(factors[5] @ (mean - np.linalg.solve(normal, pull[row])), abs=1e-3)
