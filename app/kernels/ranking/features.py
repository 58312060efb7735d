"""What the ranker sees: its candidates, and numbers about each of them, about the user, and about the two together."""

from typing import Any

import numpy as np

from app.kernels.ranking.selection import find
from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import dot

Sparse = tuple[Array, Array, Array]

VISIT_GAP = 1800.0  # seconds without an event that end a visit
_LOWEST = -25.0  # first-stage score, less the best
_DAY = 86_400.0
_RECENT = 24  # of a user's items, for the sums over the tables
_QUICK, _SLOW = 0.4, 0.85  # what is left of an item's weight after a step
_BASKET_DECAYS = 0.5, 0.8, 0.95
_MAX_EVENTS = 3000  # of a user's, the latest


@kernel
def add_trending(counts: Array, rows: Array, each: int, allowed: Array, chosen: Array) -> Array:
    """Return `chosen`, and then those of the `each` allowed items with the highest counts in each row that it lacks."""
    items, count = np.empty(len(chosen) + each * len(rows), np.int32), len(chosen)
    items[:count] = chosen
    top, values = np.empty(each, np.int32), np.empty(each)
    for row in rows:
        values[:], bar, filled = 0, 0.0, 0
        for i in range(min(counts.shape[1], len(allowed)) - 1, 0, -1):  # the newest first, which raises the bar early
            if counts[row, i] > bar and allowed[i]:
                k = min(filled, each - 1)
                while k and values[k - 1] < counts[row, i]:
                    top[k], values[k] = top[k - 1], values[k - 1]
                    k -= 1
                top[k], values[k] = i, counts[row, i]
                bar, filled = values[each - 1], min(filled + 1, each)
        for k in range(filled):
            known = False
            for n in range(count):
                known |= items[n] == top[k]
            items[count] = top[k]
            count += not known
    return items[:count]


@kernel
def count_features(counts: Array, fading: Array, items: Array, features: Array) -> None:
    """Write the logarithm of each count, faded by e^fading. Below 1 it is compressed, and tells how long ago it was."""
    for n in range(len(items)):
        for row in range(len(counts)):
            count = counts[row, items[n]] if items[n] < counts.shape[1] else 0.0
            level = np.float32(max(np.log(count) + fading[row], -24) if count > 0 else -24)
            features[n, row] = level if level > 0 else 2 - 2 * np.sqrt(1 - level)


@inlined
def _signed_root(value: Any) -> Any:
    return np.copysign(np.sqrt(abs(value)), value)


@kernel
def score_features(scores: Array, tastes: tuple[Array, Array, int], items: Array, ranked: int, features: Array) -> None:
    """Write each item's first-stage score less the best, whether it has one, and its `ials` score.

    The first `ranked` items are the first stage's best. An item with no score gets the lowest of theirs.
    """
    (user_factors, item_factors, user), best = tastes, np.float32(-np.inf)
    for score in scores:
        best = max(best, score)
    usual = max(scores[items[ranked - 1]] - best, _LOWEST) if ranked else 0
    for n in range(len(items)):
        item = items[n]
        scored = item < len(scores) and scores[item] > -np.inf
        features[n, 0], features[n, 1] = max(scores[item] - best, _LOWEST) if scored else usual, scored
        features[n, 2] = dot(user_factors, user, item_factors, item) if item < len(item_factors) else 0


@inlined
def _latest_first(values: Array, times: Array) -> Array:
    """Return the places of the latest dated items that are not disliked."""
    latest, filled = np.empty(_RECENT, np.int64), 0
    for n in range(len(times) - 1, -1, -1):
        if values[n] >= 0 and not np.isnan(times[n]) and (filled < _RECENT or times[n] > times[latest[_RECENT - 1]]):
            k = min(filled, _RECENT - 1)
            while k and times[latest[k - 1]] < times[n]:
                latest[k] = latest[k - 1]
                k -= 1
            latest[k], filled = n, min(filled + 1, _RECENT)
    return latest[:filled]


@kernel
def table_features(tables: tuple[Sparse, ...], history: Sparse, items: Array, features: Array) -> None:
    """Write two sums of each table's rows for the user's latest items, fading quickly and slowly with each step back.

    `history` holds the user's items, values and times. Items that share a time share the mean of their steps' weights.
    """
    (own, values, times), size = history, len(tables[0][0]) - 1
    latest, slots = _latest_first(values, times), np.zeros(size, np.int16)
    for n in range(len(items)):
        if items[n] < size:
            slots[items[n]] = n + 1
    for k in range(len(latest)):
        item, later, tied = own[latest[k]], 0.0, 0.0
        for other in latest:
            later += times[other] > times[latest[k]]
            tied += times[other] == times[latest[k]]
        quick = (_QUICK**later - _QUICK ** (later + tied)) / tied
        slow = (_SLOW**later - _SLOW ** (later + tied)) / tied
        for t in range(len(tables) * (item < size)):
            indptr, columns, entries = tables[t]
            for m in range(np.uint64(indptr[item]), np.uint64(indptr[item + 1])):
                row = slots[np.uint32(columns[m])] - 1
                if row >= 0:
                    features[row, 2 * t] += quick * entries[m]
                    features[row, 2 * t + 1] += slow * entries[m]
    for n in range(len(items)):
        for column in range(2 * len(tables)):
            features[n, column] = _signed_root(features[n, column])


@kernel
def user_features(values: Array, times: Array, event_times: Array, now: float, features: Array) -> None:
    """Write the user's features into every row. `values` and `times` are those of the user's pairs."""
    first, last, last_value = np.inf, -np.inf, np.float32(0)
    for n in range(len(times)):
        if times[n] > last:
            last, last_value = times[n], values[n]
        if times[n] < first:
            first = times[n]
    in_visit = tied = in_week = 0
    for when in times:
        in_visit, tied = in_visit + (when > last - VISIT_GAP), tied + (when == last)
        in_week += when > last - 7 * _DAY
    moments = 0
    for n in range(len(event_times)):
        moments += n == 0 or event_times[n] > event_times[n - 1]
    if len(event_times) and event_times[0] < first:
        first = event_times[0]
    dated = first <= last
    row = features[0]
    row[0], row[1] = len(times) == 0, np.log1p(len(times))
    row[2] = np.log1p(max(now - last, 0) / 60) if dated else 15
    row[3] = dated and now - last < VISIT_GAP
    row[4] = np.log1p((last - first) / 3600) if dated else 0
    row[5], row[6], row[7] = np.log1p(in_visit), np.log1p(tied), np.log1p(in_week)
    row[8], row[9], row[10] = np.log1p(moments), max(1 - len(times) / max(len(event_times), 1), 0), last_value
    for n in range(1, len(features)):
        for k in range(len(row)):
            features[n, k] = row[k]


@kernel
def repeat_features(own: Array, values: Array, events: tuple[Array, Array, Array], now: float) -> Array:
    """Return a row for each of the user's items: see `REPEAT_FEATURES`. `events` holds items, values and times.

    A basket is all the events of one moment, so in a log of views each view is a basket.
    """
    items, event_values, times = events
    found, seen_in = np.zeros((len(own), 10), np.float32), np.full(len(own), -1)
    newest, oldest = np.full(len(own), np.nan), np.full(len(own), np.nan)
    basket, weights = -1, np.ones(3, np.float32)
    for n in range(len(items) - 1, max(len(items) - _MAX_EVENTS, 0) - 1, -1):
        if n == len(items) - 1 or times[n] < times[n + 1]:
            basket += 1
            for k in range(3):
                weights[k] = _BASKET_DECAYS[k] ** basket
        at = find(own, 0, len(own), items[n])
        if at < 0 or event_values[n] <= 0 or seen_in[at] == basket:
            continue
        if seen_in[at] < 0:
            newest[at], found[at, 6] = times[n], np.log1p(basket)
        seen_in[at], oldest[at] = basket, times[n]
        found[at, 1] += 1
        for k in range(3):
            found[at, 2 + k] += weights[k]
        if not np.isnan(times[n]):
            found[at, 5] += np.exp2(min(times[n] - now, 0) / (45 * _DAY))
    for at in range(len(own)):
        count, since = found[at, 1], max(now - newest[at], 0)
        if not np.isnan(newest[at]):
            found[at, 7] = np.log1p(since / 3600)
            if oldest[at] < newest[at]:
                found[at, 8] = np.log1p(since * (count - 1) / (newest[at] - oldest[at]))
        found[at, 0], found[at, 1], found[at, 9] = 1, np.log1p(count), values[at]
        for k in range(2, 6):
            found[at, k] = np.sqrt(found[at, k])
    return found
