"""The ranker's candidates, and its features of each: scores, links to the user's latest items, and counts."""

from typing import Any

import numpy as np

from app.kernels.neighbors.scoring import cells_at, places_of
from app.kernels.ranking.selection import BLOCK, above, highest, highest_bit, reached_by
from app.kernels.ranking.terms import term_of, weight_of
from app.kernels.ranking.user_features import user_features
from app.kernels.support.compiler import Array, inlined, kernel
from app.kernels.support.simd import dot, mix, prefetch

Sparse = tuple[Array, Array, Array]
Recent = tuple[Array, Array]  # a user's latest items, and two rows of weights for them

_LOWEST = -25.0  # first-stage score, less the best
_RECENT = 24  # of a user's items
_FADES = np.array([[0.4], [0.85]]) ** np.arange(_RECENT + 1)  # what is left of an item's two weights, by steps back
_MIN_WEIGHT = 0.02  # by the slow fade; an item with less is left out
_MAX_TERMS, _TERM_SLOTS = 48, 4096  # an item's first terms are those of its labels and its title
DAY, FIVE_DAYS, MONTH, EVER, VOTES = 2, 3, 4, 6, 9  # rows of `ranking.activity.COUNTS`


@kernel
def add_trending(counts: Array, peaks: Array, rows: Array, each: int, allowed: Array, chosen: Array) -> Array:
    """Return `chosen`, and then those of the `each` allowed items with the highest counts in each row that it lacks.

    No count in a block of items is above the block's peak, so most blocks need not be read.
    """
    items, count = np.empty(len(chosen) + each * len(rows), np.int32), len(chosen)
    items[:count] = chosen
    top, values, size = np.empty(each, np.int32), np.empty(each), min(counts.shape[1], len(allowed))
    for row in rows:
        held, filled = counts[row], 0
        values[:], bar = 0, max(np.nextafter(reached_by(held, allowed, each), 0), 0.0)
        for block in range((size - 1) // BLOCK, -1, -1):  # the newest first, which raises the bar early
            if block < peaks.shape[1] and peaks[row, block] <= bar:
                continue
            start = max(block * BLOCK, 1)
            bits = above(held, allowed, bar, start, min((block + 1) * BLOCK, size))
            while bits:
                at, bits = highest_bit(bits)
                value, k = held[start + at], min(filled, each - 1)
                if value > values[k]:
                    while k and values[k - 1] < value:
                        top[k], values[k] = top[k - 1], values[k - 1]
                        k -= 1
                    top[k], values[k] = start + at, value
                    bar, filled = max(bar, values[each - 1]), min(filled + 1, each)
        for k in range(filled):
            known = False
            for n in range(count):
                known |= items[n] == top[k]
            items[count] = top[k]
            count += not known
    return items[:count]


@kernel
def describe(
    items: Array,
    first_stage: tuple[Array, int, tuple[Array, Array, int], tuple[Array, Array]],
    tables: tuple[Sparse, ...],
    words: tuple[tuple[Array, Array], Array],
    activity: tuple[Array, Array, Array, float],
    history: tuple[Array, Array, Array, Array],
    starts: Array,
    into: Array,
) -> None:
    """Write each item's features into its row, a group after another. `starts` holds the columns where groups meet.

    It is one kernel because a call from Python costs more than several of these groups do.
    """
    (scores, ranked, tastes, traits), (terms, rarity) = first_stage, words
    (counts, fading, rates, now), (own, values, times, event_times) = activity, history
    recent = _recent_items(own, values, times)
    _score_features(scores, tastes, traits, items, ranked, into)
    _table_features(tables, recent, items, into[:, starts[0] :])
    _taste_features(tastes[1], recent, items, into[:, starts[1] :])
    if len(rarity):
        _word_features(terms, rarity, recent, items, into[:, starts[2] :])
    _count_features(counts, fading, rates, recent[0], items, into[:, starts[3] :])
    user_features(values, times, event_times, now, into[:, starts[4] : starts[5]])


@inlined
def _recent_items(own: Array, values: Array, times: Array) -> Recent:
    """Return the latest dated items that are not disliked, with weights that fade quickly and slowly each step back.

    Items that share a time share the mean of their steps' weights.
    """
    latest, filled, allowed = np.empty(_RECENT, np.int64), 0, np.empty(len(times), np.bool_)
    for n in range(len(times)):
        allowed[n] = values[n] >= 0
    since = reached_by(times, allowed, _RECENT)
    for n in range(len(times) - 1, -1, -1):
        if allowed[n] & (times[n] >= since) and (filled < _RECENT or times[n] > times[latest[_RECENT - 1]]):
            k = min(filled, _RECENT - 1)
            while k and times[latest[k - 1]] < times[n]:
                latest[k] = latest[k - 1]
                k -= 1
            latest[k], filled = n, min(filled + 1, _RECENT)
    items, weights, first = np.empty(filled, np.int32), np.empty((2, filled), np.float32), 0
    for stop in range(1, filled + 1):
        if stop == filled or times[latest[stop]] < times[latest[first]]:
            for k in range(first, stop):
                items[k] = own[latest[k]]
                for row in range(2):
                    weights[row, k] = (_FADES[row, first] - _FADES[row, stop]) / (stop - first)
            if first and weights[1, first] < _MIN_WEIGHT:
                break
            first = stop
    return items[:first], weights


@inlined
def _score_features(
    scores: Array, tastes: tuple[Array, Array, int], traits: tuple[Array, Array], items: Array, ranked: int, into: Array
) -> None:
    """Write each item's first-stage score less the best, whether it has one, its personal part, and the `ials` score.

    `traits` holds the blend's item traits and the user's weights for them: the rest of a score is personal. The
    first `ranked` items are the first stage's best. An item with no score gets the lowest of theirs.
    """
    (user_factors, item_factors, user), (item_traits, weights), best = tastes, traits, highest(scores)
    usual = max(scores[items[ranked - 1]] - best, _LOWEST) if ranked else 0
    for n in range(len(items)):
        item = items[n]
        scored = item < len(scores) and scores[item] > -np.inf
        into[n, 0], into[n, 1] = max(scores[item] - best, _LOWEST) if scored else usual, scored
        if scored and item < item_traits.shape[1]:
            into[n, 2] = scores[item]
            for k in range(len(weights)):
                into[n, 2] -= weights[k] * item_traits[k, item]
        if item < len(item_factors):
            into[n, 3] = dot(user_factors, user, item_factors, item)


@inlined
def _signed_root(value: Any) -> Any:
    return np.copysign(np.sqrt(abs(value)), value)


@inlined
def _table_features(tables: tuple[Sparse, ...], recent: Recent, items: Array, into: Array) -> None:
    """Write, for each table, the two weighted sums of the recent items' rows."""
    (own, weights), size = recent, 0
    for t in range(len(tables)):  # one that was not fitted has no rows
        size = max(size, len(tables[t][0]) - 1)
    rows, places = own.copy(), places_of(items, size)
    for k in range(len(rows)):
        rows[k] *= rows[k] < size  # a new item takes row 0, which is empty
    for t in range(len(tables)):
        if len(tables[t][1]):
            cells, sums = cells_at(tables[t], rows, places, len(items)), np.zeros((2, len(items)), np.float32)
            for k in range(len(own)):
                quick, slow = weights[0, k], weights[1, k]
                for n in range(len(items)):
                    sums[0, n] += quick * cells[k, n]
                    sums[1, n] += slow * cells[k, n]
            for n in range(len(items)):
                into[n, 2 * t], into[n, 2 * t + 1] = _signed_root(sums[0, n]), _signed_root(sums[1, n])


@inlined
def _inverse_length(factors: Array, item: int) -> Any:
    return np.float32(1) / np.sqrt(dot(factors, item, factors, item) + np.float32(1e-12))


@inlined
def _taste_features(factors: Array, recent: Recent, items: Array, into: Array) -> None:
    """Write the two weighted sums of each item's cosines with the recent items, by their taste vectors."""
    (own, weights), sums = recent, np.zeros((2, factors.shape[1]), np.float32)
    for k in range(len(own)):
        if own[k] < len(factors):
            for row in range(2):
                mix(sums, row, np.float32(1), factors, own[k], weights[row, k] * _inverse_length(factors, own[k]))
    for n in range(len(items)):
        if items[n] < len(factors):
            scale = _inverse_length(factors, items[n])
            for row in range(2):
                into[n, row] = scale * dot(sums, row, factors, items[n])


@inlined
def _word_features(rows: tuple[Array, Array], rarity: Array, recent: Recent, items: Array, into: Array) -> None:
    """The same by the first terms of their descriptions, as square roots.

    The recent items' terms go into a small hash table, in which the more recent wins a collision.
    """
    (spans, cells), (own, weights) = rows, recent
    for item in items:
        prefetch(cells, spans[item, 0])
    places, filled = np.zeros(_TERM_SLOTS, np.uint16), 1  # place 0 has no term, and sums of 0
    terms, sums = np.full(len(own) * _MAX_TERMS + 1, -1, np.int32), np.zeros((len(own) * _MAX_TERMS + 1, 2), np.float32)
    for k in range(len(own)):
        if own[k] >= len(spans):
            continue
        held, squares = cells[spans[own[k], 0] : spans[own[k], 1]][:_MAX_TERMS], np.float32(1e-12)
        for cell in held:
            squares += weight_of(cell, rarity) ** 2
        scale = np.float32(1) / np.sqrt(squares)
        for cell in held:
            term = np.int32(term_of(cell))
            slot = np.uint32(term) & np.uint32(_TERM_SLOTS - 1)
            if not places[slot]:
                places[slot], terms[filled], filled = filled, term, filled + 1
            if terms[places[slot]] == term:
                for row in range(2):
                    sums[places[slot], row] += weights[row, k] * weight_of(cell, rarity) * scale
    for n in range(len(items)):
        quick, slow, squares = np.float32(0), np.float32(0), np.float32(1e-12)
        start, stop = spans[items[n], 0], spans[items[n], 1]
        for m in range(np.uint64(start), np.uint64(min(stop, start + _MAX_TERMS))):
            term, weight = np.int32(term_of(cells[m])), weight_of(cells[m], rarity)
            place = places[np.uint32(term) & np.uint32(_TERM_SLOTS - 1)]
            shared = weight * np.float32(terms[place] == term)
            squares += weight * weight
            quick, slow = quick + shared * sums[place, 0], slow + shared * sums[place, 1]
        into[n, 0], into[n, 1] = np.sqrt(quick / np.sqrt(squares)), np.sqrt(slow / np.sqrt(squares))


@inlined
def _log(value: Any) -> Any:
    """Return ln(value) to within 0.001, from a float32's exponent and a cubic in its mantissa. It is far quicker."""
    bits = np.float32(value).view(np.int32)
    m = np.float32(bits & 0x7FFFFF) * np.float32(2.0**-23)
    log2_of_mantissa = m * (np.float32(1.4235) + m * (np.float32(-0.5878) + m * np.float32(0.1643)))
    return (np.float32((bits >> 23) - 127) + log2_of_mantissa) * np.float32(0.693147)


@inlined
def _count(counts: Array, fading: Array, row: int, item: int) -> Any:
    return np.float32(counts[row, item] * fading[row] if item < counts.shape[1] else 0)


@inlined
def _share(recent_likes: Any, likes: Any) -> Any:
    return _log((recent_likes + np.float32(0.1)) / (likes + np.float32(1)))


@inlined
def _count_features(counts: Array, fading: Array, rates: Array, own: Array, items: Array, into: Array) -> None:
    """Write the logarithm of each count times its `fading`, and then the features that TREND_FEATURES names.

    Below 1 a count's logarithm is compressed, and tells how long ago it was. `rates` turns each of the first counts
    into likes an hour, and `own` holds the user's recent items.
    """
    usual_votes = usual_share = np.float32(0)
    for item in own:
        usual_votes += _log(_count(counts, fading, VOTES, item) + np.float32(1)) / len(own)
        usual_share += _share(_count(counts, fading, FIVE_DAYS, item), _count(counts, fading, EVER, item)) / len(own)
    size = len(counts)
    now, found = np.empty((size, len(items)), np.float32), np.zeros((size + 8, len(items)), np.float32)
    for row in range(size):  # a row of `found` for each feature, so that these loops run in vector registers
        for n in range(len(items)):
            now[row, n] = _count(counts, fading, row, items[n])
        for n in range(len(items)):
            level = max(_log(now[row, n]), np.float32(-24))
            high, low = max(level, np.float32(0)), min(level, np.float32(0))
            found[row, n] = high + np.float32(2) - np.float32(2) * np.sqrt(np.float32(1) - low)
    hourly = found[size]
    for row in range(len(rates)):
        for n in range(len(items)):
            hourly[n] += now[row, n] * rates[row]
    for n in range(len(items)):
        hourly[n] = _log(hourly[n] + np.float32(1e-5))
    for row in range(DAY, MONTH + 1):
        for n in range(len(items)):
            found[size + 1 + row - DAY, n] = _share(now[row, n], now[EVER, n])
    if len(own):
        found[size + 4], found[size + 5] = usual_votes, usual_share
        for n in range(len(items)):
            found[size + 6, n] = abs(_log(now[VOTES, n] + np.float32(1)) - usual_votes)
        for n in range(len(items)):
            found[size + 7, n] = abs(found[size + 2, n] - usual_share)
    for n in range(len(items)):
        for row in range(len(found)):
            into[n, row] = found[row, n]
