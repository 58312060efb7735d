"""Ways to hold interactions out. A pair is held out whole: its rating and its events go together."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.data.arrays import Array, Mask
from app.data.dataset import Dataset
from app.data.sparse import Interactions
from app.evaluation.order import has_order

_MAX_HELD, _HELD_ONE_IN = 5, 5  # of one user's interactions
_MAX_LATEST = 25_000  # ratings
MIN_HELD_RATINGS = 30  # fewer would show nothing


class Split(NamedTuple):
    train: Dataset
    ratings: Interactions  # held out
    feedback: Interactions  # held out, in the form of `Dataset.pairs`


class RatingSplit(NamedTuple):
    """The ratings that model selection holds out, each with the `at` that it is predicted for."""

    train: Dataset
    held: Interactions
    judged: Mask  # predicted with no `at`, as served: users' latest ratings, or without an order all of them
    random: Mask  # drawn at random; those not judged are predicted for their own time


def hold_out(data: Dataset, held: Mask) -> Split:
    """Split off the pairs that `held` marks among the entries of `data.pairs`."""
    ratings = data.ratings
    rated = held[data.pairs.pair_keys().searchsorted(ratings.pair_keys())] if len(data.log) else held
    return Split(data.without_pairs(held), ratings.select(rated), data.pairs.select(held))


def draws(keys: Array, seed: int) -> Array:
    """A uniform number in [0, 1) for each key (SplitMix64). A pair keeps its draw however the data grows."""
    mixed = keys.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return np.ldexp(mixed >> np.uint64(11), -53)


def _pair_draws(data: Dataset, history: Interactions, seed: int) -> Array:
    return draws(data.user_numbers.astype(np.int64).repeat(history.row_counts) << 32 | history.columns, seed)


def random(data: Dataset, share: float, seed: int = 0) -> Split:
    return hold_out(data, _pair_draws(data, data.pairs, seed) < share)


def for_ratings(data: Dataset) -> RatingSplit:
    """Hold out some users' latest ratings, and others at random.

    The random part is a fifth of a small store, a tenth of a middling one, and 50,000 ratings of a large one.
    """
    ratings, count = data.ratings, max(len(data.ratings), 1)
    latest = _latest_ratings(data) if has_order(ratings) else np.zeros(len(ratings), bool)
    latest &= np.count_nonzero(latest) >= MIN_HELD_RATINGS
    chosen = latest | (_pair_draws(data, ratings, 0) < min(0.2, max(0.1, 1000 / count), 50_000 / count))
    pairs = np.isin(data.pairs.pair_keys(), ratings.pair_keys()[chosen]) if len(data.log) else chosen
    train, held, _ = hold_out(data, pairs)
    judged = latest[chosen] if latest.any() else np.ones(len(held), bool)
    return RatingSplit(train, replace(held, times=np.where(judged, np.nan, held.times)), judged, ~latest[chosen])


def _latest_ratings(data: Dataset) -> Mask:
    """Mark the last few ratings of as many dated users as a tenth of the ratings, or `_MAX_LATEST`, allows."""
    ratings = data.ratings
    counts = np.clip(ratings.row_counts // _HELD_ONE_IN, 1, _MAX_HELD)
    counts *= (ratings.row_counts > 1) & ~np.isnan(ratings.latest)
    counts *= draws(data.user_numbers, 4) * counts.sum() < min(len(ratings) / 10, _MAX_LATEST)
    return _latest(data, ratings, counts, np.ones(len(ratings), bool), 0)


def folds(data: Dataset, count: int, seed: int = 0) -> Iterator[Split]:
    """Yield `count` splits, such that every pair is held out in exactly one."""
    fold_of = (_pair_draws(data, data.pairs, seed) * count).astype(np.int32)
    return (hold_out(data, fold_of == fold) for fold in range(count))


def last(data: Dataset, count: int, seed: int = 0) -> Split:
    """The latest `count` interactions of each user who has at least twice as many."""
    history = data.pairs
    return hold_out(
        data, _latest(data, history, count * (history.row_counts >= 2 * count), np.ones(len(history), bool), seed)
    )


def after(data: Dataset, share: float) -> Split:
    """Everything later than the moment by which all but that share of the dated interactions had happened."""
    return hold_out(data, _stretch(data.pairs, share))


def _stretch(history: Interactions, share: float) -> Mask:
    return np.asarray(history.times > np.nanquantile(history.times, 1 - share, method="lower"))


def _latest(data: Dataset, history: Interactions, counts: Array, among: Mask, seed: int) -> Mask:
    """Marks each user's `counts` latest entries of those in `among`. Undated is oldest, and ties fall at random."""
    among = among & (counts > 0).repeat(history.row_counts)
    pool = history.select(among)
    users = pool.rows()
    order = np.lexsort((_pair_draws(data, pool, seed), np.nan_to_num(pool.times, nan=-np.inf), users))
    chosen = pool.indptr[1:][users] - np.arange(len(pool)) <= counts[users]
    marks = np.zeros(len(history), bool)
    marks[np.flatnonzero(among)[order[chosen]]] = True
    return marks
