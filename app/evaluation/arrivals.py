"""How the ratings that came after the live version behave. A bad load is diluted in the whole, and plain in these."""

from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Mask
from app.data.sparse import Interactions
from app.evaluation.metrics import Estimate, estimate
from app.evaluation.splits import MIN_HELD_RATINGS


class NewRatings(NamedTuple):
    share: float  # of the held-out ratings
    squared_error: Estimate
    correlation: Estimate  # with their predictions: zero for random ratings, whatever their mean and spread


def measure(held: Interactions, errors: Array, earlier: Interactions) -> tuple[Estimate | None, NewRatings | None]:
    """Return the squared error on the held-out ratings that `earlier` has, and the figures of the others.

    Either is None if it would rest on too few.
    """
    new = _differing(held, earlier)
    known = estimate(errors[~new] ** 2, held.rows()[~new]) if np.count_nonzero(~new) >= MIN_HELD_RATINGS else None
    if np.count_nonzero(new) < MIN_HELD_RATINGS:
        return known, None
    users, truth = held.rows()[new], held.values[new].astype(np.float64)
    products = _standardised(truth) * _standardised(truth + errors[new])
    return known, NewRatings(float(new.mean()), estimate(errors[new] ** 2, users), estimate(products, users))


def _differing(held: Interactions, earlier: Interactions) -> Mask:
    if not len(earlier):
        return np.ones(len(held), bool)
    wanted, known = (each.rows().astype(np.int64) << 32 | each.columns for each in (held, earlier))
    places = known.searchsorted(wanted).clip(max=len(known) - 1)
    return np.asarray((known[places] != wanted) | (earlier.values[places] != held.values))


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / max(float(values.std()), 1e-9))
