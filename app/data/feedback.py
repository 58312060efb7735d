"""The feedback policy: what ratings and events say about which items a user likes, dislikes and should not be shown.

Training, fold-in and evaluation all get their matrices from here, through `Dataset`.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.config import Scale
from app.data.arrays import Array, Floats, Mask, Stored, Times, distinct
from app.data.event_log import EventLog
from app.data.sparse import Interactions, no_entries

DISLIKED = -1.0
"""A pair's value. One that was only met has 0, and a liked one has 1, or more for a strong type of event."""

_LIKED_FROM, _DISLIKED_BELOW = 0.75, 0.35  # shares of the range of ratings
_TELLING_RANGE = 0.4  # of the scale: ratings that span less may all be good, or all be bad
_MAX_TYPE_WEIGHT = 5.0
_PRIOR_PAIRS = 3
_DAY = 86_400


class Thresholds(NamedTuple):
    liked_from: float
    disliked_below: float


def rating_thresholds(ratings: Floats, scale: Scale, liked_from: float | None, has_events: bool) -> Thresholds:
    """Return which ratings are likes and which are dislikes: by the range seen or, if that says little, the scale."""
    low, high = scale
    if len(ratings):
        lowest, highest = float(ratings.min()), float(ratings.max())
        if highest == 1 and low < 1 and (lowest < 1 or not has_events):  # thumbs, or shares, under a wider scale
            low, high = min(lowest, 0), 1
        elif highest - lowest >= _TELLING_RANGE * (high - low):
            low, high = lowest, highest
    if liked_from is None:
        liked_from = low + _LIKED_FROM * (high - low)
    bottom = min(low + _DISLIKED_BELOW * (high - low), (scale.low + scale.high) / 2)
    return Thresholds(liked_from, min(bottom, liked_from))


def rating_values(ratings: Floats, thresholds: Thresholds) -> Floats:
    """Return 1 for each like, −1 for each dislike and 0 for the ratings between."""
    liked, disliked = ratings >= np.float32(thresholds.liked_from), ratings < np.float32(thresholds.disliked_below)
    return np.subtract(liked, disliked, dtype=np.float32)


def learn_type_weights(log: EventLog) -> dict[str, float]:
    """Weigh each positive type by how much more selective people are with it than with the commonest.

    Only the items of users who sent several types count, and only from when both types were being logged, so that
    years of orders beside a week of views do not make a view look rare. The weight is the root of the ratio of pairs.
    """
    log = log.select(log.type_values[log.codes] > 0) if len(log.types) > 1 else log
    if len(log.types) < 2 or not len(log):
        return {}
    count, users = len(log.types), log.rows().astype(np.int64)
    user_types = distinct(users * count + log.codes)
    mixed = np.bincount(user_types // count, minlength=log.n_rows)[users] > 1
    _, firsts = np.unique(log.pair_keys() * count + log.codes, return_index=True)
    firsts = firsts[mixed[firsts]] if mixed.any() else firsts
    codes, times = log.codes[firsts], np.fmax(log.times[firsts], -np.inf)
    order = np.lexsort((times, codes))
    by_type = np.split(times[order], codes[order].searchsorted(np.arange(1, count)))

    def pairs_since_both(code: int, other: int) -> int:
        start = max(by_type[code][0], by_type[other][0])
        overlap = start <= min(by_type[code][-1], by_type[other][-1])
        return int(len(by_type[code]) - (by_type[code].searchsorted(start) if overlap else 0) + _PRIOR_PAIRS)

    logged = [code for code in range(count) if len(by_type[code])]
    largest = max(logged, key=lambda code: len(by_type[code]))
    ratios = {code: pairs_since_both(largest, code) / pairs_since_both(code, largest) for code in logged}
    least = min(ratios.values())
    return {log.types[code].name: min(math.sqrt(ratios[code] / least), _MAX_TYPE_WEIGHT) for code in logged}


@dataclass(frozen=True, eq=False)
class EventFeedback(Stored, tag="EventFeedback"):
    """An event log, and what it says of each pair besides a like."""

    log: EventLog
    negative: Interactions  # the disliked pairs, each with the time of its last negative event
    hidden: Interactions  # each with the time until which it is hidden


def read_events(log: EventLog) -> tuple[Interactions, EventFeedback]:
    """Return the pairs that the events make liked, and the rest of what they say.

    A liked pair's value is its strength: the sum of its events' weights, each times its type's. Its weight is that of
    its strongest type, and its time that of its latest positive event.
    """
    shape = log.n_rows, log.n_columns
    if not len(log):
        return no_entries(*shape), EventFeedback(log, no_entries(*shape), no_entries(*shape))
    keys, pair = np.unique(log.pair_keys(), return_inverse=True)
    users, items = np.divmod(keys, log.n_columns)
    values = log.type_values[log.codes]
    positive = values > 0
    strength = np.bincount(pair, log.values * values * positive, len(keys))
    strongest, latest = np.zeros(len(keys), np.float32), _latest(pair, log.times, positive, len(keys))
    np.maximum.at(strongest, pair, values)

    negative = no_entries(*shape)
    if log.type_values.min() < 0:
        disliked, kept_share = _negatives(log, pair, values, len(keys))
        strength *= kept_share * ~disliked
        when = _latest(pair, log.times, values < 0, len(keys))
        negative = Interactions.from_pairs(shape, users, items, strength, times=when).select(disliked)
    liked = Interactions.from_pairs(shape, users, items, strength, strongest, latest)

    days = np.array([each.hidden_days for each in log.types])[log.codes]
    until = _latest(pair, np.fmin(log.times, np.inf) + days * _DAY, days > 0, len(keys))
    hidden = Interactions(liked.indptr, liked.columns, liked.values, log.n_columns, liked.weights, until)
    return _only(liked, strength > 0), EventFeedback(log, negative, _only(hidden, ~np.isnan(until)))


def _negatives(log: EventLog, pair: Array, values: Floats, count: int) -> tuple[Mask, Array]:
    """Return which pairs are disliked, and the share of each pair's purchases that was not returned.

    Returning all that was bought is a dislike. Any other negative event is one until the user chooses the item
    again by more than a look: by a purchase, a type that weighs more than the commonest, or the only positive type.
    """
    is_return = np.array([each.is_return for each in log.types])[log.codes]
    bought = log.purchase_types[log.codes]
    deliberate = bought | (values > 1) | (values >= max(log.top_weight, 1))
    purchases = np.bincount(pair, log.values * bought, count)
    purchases = np.where(purchases > 0, purchases, np.bincount(pair, log.values * deliberate, count))
    returned = np.bincount(pair, log.values * is_return, count)
    times = np.fmax(log.times, -np.inf)
    refused, chosen = (_latest(pair, times, among, count) for among in ((values < 0) & ~is_return, deliberate))
    disliked = (~np.isnan(refused) & ~(chosen > refused)) | ((returned > 0) & (returned >= purchases))
    return disliked, np.maximum(1 - returned / np.maximum(purchases, 1e-30), 0)


def _latest(pair: Array, times: Times, among: Mask, count: int) -> Times:
    """Return each pair's latest time among those events; NaN if it has none."""
    latest = np.full(count, np.nan)
    np.fmax.at(latest, pair[among], times[among])
    return latest


def _only(matrix: Interactions, chosen: Mask) -> Interactions:
    return matrix if chosen.all() else matrix.select(chosen)


def combine(ratings: Interactions, thresholds: Thresholds, liked: Interactions, negative: Interactions) -> Interactions:
    """Return every pair with a rating or an event that counts, valued as `DISLIKED` describes.

    A rating outranks positive events, and the later of a rating and a negative event decides. A pair's weight is its
    rating's weight plus its events' strength, and its time the latest.
    """
    rated = rating_values(ratings.values, thresholds)
    if not len(liked) and not len(negative):
        return Interactions(ratings.indptr, ratings.columns, rated, ratings.n_columns, ratings.weights, ratings.times)
    if not len(ratings) and not len(negative):
        return Interactions(liked.indptr, liked.columns, liked.weights, liked.n_columns, liked.values, liked.times)
    every = np.concatenate([ratings.pair_keys(), liked.pair_keys(), negative.pair_keys()])
    keys, places = np.unique(every, return_inverse=True)
    of_ratings, of_liked, of_negative = np.split(places, [len(ratings), len(ratings) + len(liked)])
    values, weights, times = np.ones(len(keys)), np.zeros(len(keys)), np.full(len(keys), np.nan)
    values[of_liked], weights[of_liked] = liked.weights, liked.values
    values[of_ratings] = np.where(rated > 0, values[of_ratings], rated)
    weights[of_ratings] += ratings.weights
    times[of_ratings] = ratings.times
    values[of_negative[~(times[of_negative] > negative.times)]] = DISLIKED
    weights[of_negative] += 1
    for where, matrix in ((of_liked, liked), (of_negative, negative)):
        times[where] = np.fmax(times[where], matrix.times)
    users, items = np.divmod(keys, ratings.n_columns)
    return Interactions.from_pairs((ratings.n_rows, ratings.n_columns), users, items, values, weights, times)
