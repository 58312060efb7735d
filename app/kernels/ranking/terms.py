"""Descriptions as short lists of hashed terms: labels (categories and attributes) and words."""

from typing import Any

import numpy as np

from app.kernels.ranking.selection import find, keep_largest
from app.kernels.support.compiler import Array, inlined, kernel

TERMS = 1 << 16
LABELS = 1 << 14  # terms below this are labels, so that a label never collides with a word
MAX_TERMS = 32

_CATEGORIES, _ATTRIBUTES, _TITLE, _TEXT = range(4)
_QUOTE, _COMMA = b'",'
_FIRST_LABELS, _FIRST_TITLE_WORDS = 8, 12  # later ones take their chance with the text's words


@inlined
def _hash(text: Array, start: int, stop: int) -> Any:
    """FNV-1a, folded."""
    value = 2166136261
    for n in range(start, stop):
        value = ((value ^ text[n]) * 16777619) & 0xFFFFFFFF
    return value ^ (value >> 16)


@inlined
def _is_ideograph(lead: int) -> bool:
    """Kana and Han, which are written without spaces."""
    return 0xE3 <= lead <= 0xE9


@inlined
def _letter(text: Array, at: int) -> int:
    """The length in bytes of the lower-case letter or digit at that place; 0 for anything else."""
    lead = text[at]
    if lead < 0x80:
        return 1 if 97 <= lead <= 122 or 48 <= lead <= 57 else 0
    if lead < 0xC3 or lead == 0xE2 or lead >= 0xF0 or (lead == 0xE3 and text[at + 1] == 0x80):
        return 0  # continuation bytes, punctuation, symbols and emoji
    return 2 if lead < 0xE0 else 3


@kernel
def split_terms(text: Array, n_items: int) -> tuple[Array, Array]:
    """Each item's most telling terms, flat, and where each item's end.

    `text` is lower-case UTF-8 with four NUL-ended fields an item: categories and attributes as compact JSON, title
    and text. Which terms are kept depends on the item alone, so every worker keeps the same: labels and title first,
    then long and repeated words.
    """
    terms, stops = np.empty(n_items * MAX_TERMS, np.uint16), np.empty(n_items, np.int64)
    places = np.zeros(TERMS, np.int32)
    keys = np.empty(TERMS, np.int64)  # merit << 32 | earliness << 16 | term
    at = end = 0
    for item in range(n_items):
        count = 0
        for field in range(4):
            nth = 0
            while text[at]:
                start = stop = at
                term = merit = -1
                if field <= _ATTRIBUTES:
                    stop += 1
                    while text[stop + 1] and not (text[stop] == _COMMA and text[stop + 1] == _QUOTE):
                        stop += 1
                    at = stop if text[stop + 1] else stop + 1
                    if text[stop - 1] == _QUOTE:  # numbers are near or far, not equal or unequal
                        term = _hash(text, start + 1, stop) % LABELS
                        merit = 200 - 120 * field if nth < _FIRST_LABELS else 8
                elif _is_ideograph(text[at]) and _letter(text, at):
                    at += 3
                    stop = at + (3 if _is_ideograph(text[at]) and _letter(text, at) else 0)
                    term, merit = LABELS + _hash(text, start, stop) % (TERMS - LABELS), stop - start
                else:
                    while not _is_ideograph(text[stop]) and _letter(text, stop):
                        stop += _letter(text, stop)
                    at = max(stop, at + 1)
                    if stop - start > 1:
                        stem = stop - 1 if stop - start > 3 and text[stop - 1] == 115 else stop  # a plural's s
                        term, merit = LABELS + _hash(text, start, stem) % (TERMS - LABELS), min(stop - start, 8)
                if term < 0:
                    continue
                if field == _TITLE and nth < _FIRST_TITLE_WORDS:
                    merit = 100
                nth += 1
                if places[term] < count and keys[places[term]] & 0xFFFF == term:
                    keys[places[term]] += (2 if merit > 3 else 0) << 32
                else:
                    places[term], keys[count] = count, merit << 32 | (0xFFFF - count) << 16 | term
                    count += 1
            at += 1
        if count > MAX_TERMS:
            keep_largest(keys, count, MAX_TERMS)
        for n in range(min(count, MAX_TERMS)):
            terms[end] = keys[n] & 0xFFFF
            end += 1
        stops[item] = end
    return terms[:end], stops


@inlined
def inverse_norm(spans: Array, terms: Array, squares: Array, row: int) -> Any:
    total = np.float32(1e-12)
    for n in range(spans[row, 0], spans[row, 1]):
        total += squares[terms[n]]
    return np.float32(1) / np.sqrt(total)


@kernel
def cosines(
    rows: tuple[Array, Array], probes: tuple[Array, Array], squares: Array, chosen: Array, weights: Array, wanted: Array
) -> Array:
    """For each row that is `wanted`, Σ_k weights[k] · cos(probes[chosen[k]], row). A term weighs √squares[term]."""
    profile = np.zeros(len(squares), np.float32)
    spans, terms = probes
    for k in range(len(chosen)):
        share = weights[k] * inverse_norm(spans, terms, squares, chosen[k])
        for n in range(spans[chosen[k], 0], spans[chosen[k], 1]):
            profile[terms[n]] += share * squares[terms[n]]
    spans, terms = rows
    found = np.zeros(len(wanted), np.float32)
    for row in range(len(wanted)):
        if not wanted[row]:
            continue
        product = np.float32(0)
        for n in range(spans[row, 0], spans[row, 1]):
            product += profile[terms[n]]
        if product != 0:
            found[row] = product * inverse_norm(spans, terms, squares, row)
    return found


@kernel
def favour_popular(likeness: Array, likes: Array, tie_break: float) -> None:
    """Turn likenesses into scores: −∞ unless positive, and lowered by up to that share for having few likes."""
    for i in range(len(likeness)):
        doubt = tie_break / np.sqrt(1 + (max(likes[i], 0) if i < len(likes) else 0))
        likeness[i] = likeness[i] * (1 - doubt) if likeness[i] > 0 else -np.inf


@kernel
def holding(rows: tuple[Array, Array], wanted: Array, size: int) -> Array:
    """Which of the first `size` rows have a cell that is among the ascending `wanted`."""
    spans, cells = rows
    found = np.zeros(size, np.bool_)
    for row in range(size):
        for n in range(spans[row, 0], spans[row, 1]):
            found[row] |= find(wanted, 0, len(wanted), cells[n]) >= 0
    return found
