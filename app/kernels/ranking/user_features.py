"""The ranker's features that come from one user's history alone: their habits, and their repeats of each item."""

import numpy as np

from app.kernels.ranking.selection import find
from app.kernels.support.compiler import Array, inlined, kernel

VISIT_GAP = 1800.0  # seconds without an event that end a visit
_DAY = 86_400.0
_BASKET_DECAYS = 0.5, 0.8, 0.95
_MAX_EVENTS = 3000  # of a user's, the latest


@inlined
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
