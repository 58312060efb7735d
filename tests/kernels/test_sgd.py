"""The SGD kernel against Koren's updates, and those against numerical gradients of the loss."""

from types import SimpleNamespace

import numpy as np
import pytest

from app.kernels.factorization.sgd import sgd_pass, stratify
from app.kernels.support.simd import pad
from app.models.factorization.svdpp import implicit_inputs
from tests.support.samples import planted

RATES = np.array([0.01, 0.02, 0.015, 0.005, 0.012, 0.008], np.float32)
PENALTIES = np.array([0.05, 0.03, 0.04, 0.2, 0.1, 0.07], np.float32)
FORMS = {"bias_svd": (False, False), "svdpp": (True, False), "time_svdpp": (True, True)}


def problem(form, factors, users=30, items=20):
    """Random parameters, and ratings of which a fifth are undated. Each user has two days and each item two bins."""
    data, random = planted(users=users, items=items, density=0.6)[0], np.random.default_rng(0)
    ratings, (implicit, timed) = data.ratings, FORMS[form]
    dated = (random.random(len(ratings)) < 0.8) & timed
    days = np.where(dated, 2 * ratings.rows() + random.integers(2, size=len(ratings)), -1).astype(np.int32)
    bins = (2 * (data.n_users + ratings.columns) + random.integers(2, size=len(ratings))).astype(np.int32)
    inputs = SimpleNamespace(
        ratings=ratings,
        weights=random.uniform(0.5, 2, len(ratings)).astype(np.float32),
        features=implicit_inputs(data) if implicit else None,
        times=((random.normal(size=len(ratings)) * dated).astype(np.float32), days, bins) if timed else None,
    )
    heights = {"p": data.n_users, "q": data.n_items, "y": data.n_items, "a": data.n_users}
    lengths = {
        "b_u": data.n_users,
        "b_i": data.n_items,
        "alpha": data.n_users,
        "b_t": 2 * (data.n_users + data.n_items),
    }
    parameters = {name: pad(random.normal(0, 0.2, (height, factors))) for name, height in heights.items()}
    return inputs, parameters | {name: random.normal(0, 0.2, n).astype(np.float32) for name, n in lengths.items()}


def run_kernel(inputs, theta, rates, penalties):
    ratings = inputs.ratings
    return sgd_pass(
        np.arange(ratings.n_rows),
        ratings.indptr,
        (ratings.columns.view(np.uint32), ratings.values, inputs.weights),
        (theta["p"], theta["q"], theta["b_u"], theta["b_i"]),
        inputs.features and (*inputs.features.arrays, theta["y"]),
        inputs.times and (*inputs.times, theta["alpha"], theta["a"], theta["b_t"]),
        rates,
        1 - rates * penalties,
    )


def error_and_slopes(inputs, theta, n, u):
    """Rating n's error, and for each parameter in its prediction: name, place, ∂r̂/∂θ, and which rate it takes."""
    i, features = inputs.ratings.columns[n], inputs.features
    taste, item, bias = theta["p"][u].copy(), theta["q"][i].copy(), theta["b_u"][u] + theta["b_i"][i]
    slopes = [("p", u, item, 0), ("b_u", u, 1, 1), ("b_i", i, 1, 1)]
    if features:
        held, values = features.columns[features.span(u)], features.values[features.span(u)]
        taste += values @ theta["y"][held]
        slopes.append(("y", held, np.outer(values, item), 2))
    if inputs.times:
        dev, day, bin_ = (each[n] for each in inputs.times)
        taste += dev * theta["a"][u]
        slopes += [("a", u, dev * item, 3), ("alpha", u, dev, 3)]
        if day >= 0:
            bias += dev * theta["alpha"][u] + theta["b_t"][day] + theta["b_t"][bin_]
            slopes += [("b_t", day, 1, 4), ("b_t", bin_, 1, 5)]
    return inputs.ratings.values[n] - bias - taste @ item, [*slopes, ("q", i, taste, 0)]


def doubles(theta):
    return {name: values.astype(np.float64) for name, values in theta.items()}


@pytest.mark.parametrize("factors", [3, 20, 40])
@pytest.mark.parametrize("form", FORMS)
def test_a_pass_equals_the_literal_updates(form, factors):
    inputs, theta = problem(form, factors)
    expected, loss = doubles(theta), 0
    for n, u in enumerate(inputs.ratings.rows()):
        error, slopes = error_and_slopes(inputs, expected, n, u)
        loss += inputs.weights[n] * error**2
        for name, place, slope, kind in slopes:
            descent = inputs.weights[n] * error * slope - PENALTIES[kind] * expected[name][place]
            expected[name][place] += RATES[kind] * descent

    assert run_kernel(inputs, theta, RATES, PENALTIES) == pytest.approx(loss, rel=1e-4)
    for name in theta:
        np.testing.assert_allclose(theta[name], expected[name], atol=1e-4, err_msg=name)


@pytest.mark.parametrize("form", FORMS)
def test_a_small_step_follows_the_numerical_gradient(form):
    inputs, theta = problem(form, 2, users=4, items=4)
    before, rate = doubles(theta), 1e-4
    run_kernel(inputs, theta, np.full(6, rate, np.float32), np.zeros(6, np.float32))

    def half_loss(name, place, nudge):
        nudged = doubles(before)
        nudged[name][place] += nudge
        errors = [error_and_slopes(inputs, nudged, n, u)[0] for n, u in enumerate(inputs.ratings.rows())]
        return inputs.weights @ np.square(errors) / 2

    for name, values in before.items():
        for place in np.ndindex(values[..., :2].shape if values.ndim == 2 else values.shape):
            gradient = (half_loss(name, place, 1e-6) - half_loss(name, place, -1e-6)) / 2e-6
            assert (values[place] - theta[name][place]) / rate == pytest.approx(gradient, rel=0.01, abs=0.01), name


def test_strata_hold_each_rating_once_in_its_own_block():
    ratings = planted()[0].ratings
    block_of = (np.arange(ratings.n_columns) % 3).astype(np.int8)
    offsets, order = stratify(ratings.indptr, ratings.columns, block_of, 3, 1)
    assert sorted(order) == list(range(len(ratings)))
    for block in range(3):
        inside = order[offsets[block, 0] : offsets[block, -1]]
        assert set(block_of[ratings.columns[inside]]) == {block}
        np.testing.assert_array_equal(ratings.rows()[inside], np.arange(ratings.n_rows).repeat(np.diff(offsets[block])))
