"""Learning the default list's coefficients from held-out interactions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Floats
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.models.blends.list_blend import ListBlend, squashed

DECIMALS = 4  # of a coefficient, as a recipe records it
_BEST = 120  # a user's candidates are their best items under the usual weights,
_OTHERS = 40  # and this many more, drawn to stand for the rest of the catalogue
_LIST_LENGTH = 10
_OUT_OF_REACH = 0.01  # a like given less probability than this is far from a top ten, and stops pulling on the weights
_PULL = 1.0  # towards the usual weights
_TRAIT_PULL = 3.0  # towards the same weights for everyone
_STEPS = 30
_STRETCH_WEIGHT = 1.5  # of the last stretch of time against the last few: most lists are shown on a later visit
_MAX_BOOST = 3.0  # so that a handful of returning users cannot decide for everyone
_ABSENT = -40.0


class Cases(NamedTuple):
    """One row for each held-out user, and in the last axis their candidates."""

    user_traits: Floats
    evidence: Floats
    item_traits: Floats
    log_counts: Floats  # of how many items a candidate stands for
    gains: Floats  # what a candidate would add to nDCG at the top of the list


def learn_weights(blend: ListBlend, train: Dataset, held: Sequence[Interactions]) -> ListBlend:
    """The blend under the coefficients that best foresee `held`. With little to go on, they move little.

    `held` is users' last few interactions and then, where there are times, the last stretch of time.
    """
    from scipy.optimize import minimize

    known = train.feedback.row_counts > 0
    wanted = [part.select((part.values > 0) & known[part.rows()]) for part in held]
    if not any(map(len, wanted)):
        return blend
    usual, cases = blend.coefficients, draw_cases(blend, train, wanted)
    pulls = np.array([_PULL] + [_TRAIT_PULL] * (len(usual) - 1))[:, None]

    def objective(flat: Array) -> tuple[float, Array]:
        moved = flat.reshape(usual.shape) - usual
        value, gradient = loss(flat.reshape(usual.shape).astype(np.float32), cases)
        return value + (pulls * moved**2).sum() / 2, (gradient + pulls * moved).ravel()

    found = minimize(objective, usual.ravel().astype(float), method="L-BFGS-B", jac=True, options={"maxiter": _STEPS})
    return blend.reweighed(train, found.x.reshape(usual.shape).round(DECIMALS).astype(np.float32))


def draw_cases(blend: ListBlend, train: Dataset, wanted: Sequence[Interactions]) -> Cases:
    random, signals = np.random.default_rng(0), blend.signals
    users = [(part, int(user)) for part in wanted for user in np.flatnonzero(part.row_counts)]
    shape = len(users), _BEST + _OTHERS
    items, gains = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    log_counts = np.full(shape, _ABSENT, np.float32)
    evidence = np.zeros((len(users), blend.names.index("log_gain"), shape[1]), np.float32)
    profiles, feedback = signals.profiles(train.feedback), train.feedback
    ideal = np.cumsum(1 / np.log2(np.arange(_LIST_LENGTH) + 2))
    for row, (part, user) in enumerate(users):
        scores, liked = blend.scores(train, user), part.columns[part.span(user)]
        scores[feedback.columns[feedback.span(user)]] = -np.inf
        chosen = np.flatnonzero(scores > -np.inf).astype(np.int32)
        log_counts[row, : len(chosen)] = 0
        if len(chosen) > shape[1]:
            chosen = chosen[np.argpartition(-scores[chosen], _BEST)]
            log_counts[row, _BEST:] = np.log((len(chosen) - _BEST) / _OTHERS)
            others = _BEST + random.choice(len(chosen) - _BEST, _OTHERS, replace=False)
            chosen = np.concatenate([chosen[:_BEST], chosen[others]])
        items[row, : len(chosen)] = chosen
        evidence[row, :, : len(chosen)] = blend.evidence(user, profiles[:, feedback.span(user)], chosen)
        hits = liked.take(liked.searchsorted(chosen), mode="clip") == chosen
        gains[row, : len(chosen)] = hits / ideal[min(len(liked), _LIST_LENGTH) - 1]
    few, stretch = np.split(gains, [np.count_nonzero(wanted[0].row_counts)])
    if few.any() and stretch.any():
        stretch *= min(_STRETCH_WEIGHT * few.sum() / stretch.sum(), _MAX_BOOST)
    user_traits = signals.user_traits(feedback)[[user for _, user in users]]
    return Cases(user_traits, evidence, signals.item_traits[:, items].swapaxes(0, 1).copy(), log_counts, gains)


def loss(coefficients: Floats, cases: Cases) -> tuple[float, Floats]:
    """−Σ gain · log(p + ε), where p is the softmax of the blend's scores over the catalogue; and its gradient."""
    weights, split = (cases.user_traits @ coefficients)[:, None, :], cases.evidence.shape[1]
    gain = np.exp(np.minimum(weights[:, :, split], 10))
    personal = squashed((weights[:, :, :split] @ cases.evidence)[:, 0])
    scores = gain * personal + (weights[:, :, split + 1 :] @ cases.item_traits)[:, 0]
    masses = scores + cases.log_counts
    highest = masses.max(axis=1, keepdims=True)
    masses = np.exp(np.maximum(masses - highest, _ABSENT))
    masses /= masses.sum(axis=1, keepdims=True)
    each = masses * np.exp(-np.maximum(cases.log_counts, 0))
    value = -(cases.gains * np.log1p(each / _OUT_OF_REACH)).sum(dtype=np.float64)

    pull = cases.gains * each / (each + _OUT_OF_REACH)
    by_score = masses * pull.sum(axis=1, keepdims=True) - pull
    root = 1 + np.abs(personal) / 4
    by_weight = [
        (cases.evidence @ (by_score * gain / (root * root * root))[:, :, None])[:, :, 0],
        (by_score * personal).sum(axis=1, keepdims=True) * gain,
        (cases.item_traits @ by_score[:, :, None])[:, :, 0],
    ]
    return float(value), cases.user_traits.T @ np.hstack(by_weight)
