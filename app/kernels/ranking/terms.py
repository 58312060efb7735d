"""Descriptions as short lists of weighted, hashed terms, and the cosines between them.

A cell packs a term and its weight in the item. Versions store terms, so one that was trained before a change to the
hashing places items badly until the next retrain.
"""

from typing import Any

import numpy as np

from app.kernels.ranking.selection import find
from app.kernels.support.compiler import Array, inlined, kernel

TERMS, WEIGHT_BITS = 1 << 18, 14
_WEIGHT_UNIT = 4096

_LABELS, _TITLE, _TEXT = range(3)
_FIELD_WEIGHTS = (1.5, 1.0, 1.0)  # labels are common, so their rarity alone would make too little of them
_MAX_WORDS = (32, 48, 192)  # a field's words are read until it has this many terms
_MAX_WITH_PIECES = (0, 40, 128)  # and then their pieces, until it has this many
MAX_TERMS = sum(_MAX_WORDS)
_STEM, _PIECE, _PIECE_WEIGHT = 5, 4, 0.35
_SPACE, _UNSPACED_MARK, _FIRST_IDEOGRAPH = 32, 1, 0x2E80


@inlined
def term_of(cell: Any) -> Any:
    return cell >> np.uint32(WEIGHT_BITS)


@inlined
def weight_of(cell: Any, rarity: Array) -> Any:
    return np.float32(cell & np.uint32((1 << WEIGHT_BITS) - 1)) * rarity[term_of(cell)]


@inlined
def _hash(text: Array, start: int, stop: int, kind: int) -> Any:
    """FNV-1a, folded. Each kind of term starts from another value."""
    value = 2166136261 + (kind << 24)
    for n in range(start, stop):
        value = ((value ^ text[n]) * 16777619) & 0xFFFFFFFF
    return (value ^ (value >> 14)) % TERMS


@kernel
def _add_terms(text: Array, at: int, field: int, pieces: Any, cells: Array, end: int, limit: int, places: Array) -> int:
    """Append the terms of the field that starts at `at` to cells[:end], up to `limit`, and return the new end.

    `places` gives the cell of each term that the item already has, and is otherwise negative.
    """
    while text[at] and end < limit:
        start = at
        while text[at] and text[at] != _SPACE:
            at += 1
        if at == start:
            at += 1
            continue
        first, last, length, kind = start, start, at - start, 0
        if text[start] == _UNSPACED_MARK:
            length = 2 if text[start + 1] >= _FIRST_IDEOGRAPH else 3
            first, last = start + 1, start if pieces else max(start + 1, at - length)
        elif pieces:  # the space before a word is part of its first piece
            first, last, length, kind = start - 1, at - _PIECE, _PIECE, 1
        elif field != _LABELS:
            length, kind = _STEM, 2
        for n in range(first, last + 1):
            term = _hash(text, n, min(n + length, at), kind)
            if places[term] < 0 and end < limit:
                places[term], cells[end] = end, term << WEIGHT_BITS
                end += 1
    return end


@kernel
def split_terms(text: Array, n_items: int) -> tuple[Array, Array]:
    """Return each item's cells, flat, and where each item's end.

    `text` is code points, with three fields an item: labels, and normalised title and text. Each begins with a space
    and ends with NUL. A label is one term. A word gives its first five letters, which its inflections share, and more
    lightly each four letters in it, which its compounds share. An unspaced run gives each two or three characters.
    A field weighs the same however long it is.
    """
    cells, stops = np.empty(min(n_items * MAX_TERMS, 2 * len(text)), np.uint32), np.empty(n_items, np.int64)
    places = np.full(TERMS, -1, np.int32)
    at = end = 0
    for item in range(n_items):
        first = end
        for field in range(3):
            start = end
            middle = _add_terms(text, at, field, np.bool_(False), cells, start, start + _MAX_WORDS[field], places)
            end = _add_terms(text, at, field, np.bool_(True), cells, middle, start + _MAX_WITH_PIECES[field], places)
            scale = _WEIGHT_UNIT * _FIELD_WEIGHTS[field] / np.sqrt(middle - start + (end - middle) * _PIECE_WEIGHT**2)
            for n in range(start, end):
                cells[n] |= np.uint32(scale if n < middle else scale * _PIECE_WEIGHT)
            while text[at]:
                at += 1
            at += 1
        for n in range(first, end):
            places[term_of(cells[n])] = -1
        stops[item] = end
    return cells[:end], stops


@inlined
def inverse_norm(spans: Array, cells: Array, rarity: Array, row: int) -> Any:
    total = np.float32(1e-12)
    for n in range(spans[row, 0], spans[row, 1]):
        total += weight_of(cells[n], rarity) ** 2
    return np.float32(1) / np.sqrt(total)


@kernel
def cosines(
    rows: tuple[Array, Array], probes: tuple[Array, Array], rarity: Array, chosen: Array, weights: Array, wanted: Array
) -> Array:
    """For each row that is `wanted`, Σ_k weights[k] · cos(probes[chosen[k]], row), with terms scaled by `rarity`."""
    profile = np.zeros(len(rarity), np.float32)
    spans, cells = probes
    for k in range(len(chosen)):
        share = weights[k] * inverse_norm(spans, cells, rarity, chosen[k])
        for n in range(spans[chosen[k], 0], spans[chosen[k], 1]):
            profile[term_of(cells[n])] += share * weight_of(cells[n], rarity)
    spans, cells = rows
    found = np.zeros(len(wanted), np.float32)
    for row in range(len(wanted)):
        if not wanted[row]:
            continue
        product = np.float32(0)
        for n in range(spans[row, 0], spans[row, 1]):
            held = profile[term_of(cells[n])]
            if held != 0:
                product += held * weight_of(cells[n], rarity)
        if product != 0:
            found[row] = product * inverse_norm(spans, cells, rarity, row)
    return found


@kernel
def embedding_cosines(rows: tuple[Array, Array], profile: Array, wanted: Array) -> Array:
    """For each row that is `wanted` and as long as `profile`, profile · row / ‖row‖; NaN for the others."""
    spans, cells = rows
    found = np.full(len(wanted), np.nan, np.float32)
    for row in range(len(wanted)):
        if wanted[row] and spans[row, 1] - spans[row, 0] == len(profile):
            vector, product, squares = cells[spans[row, 0] : spans[row, 1]], np.float32(0), np.float32(1e-12)
            for n in range(len(profile)):
                product += profile[n] * np.float32(vector[n])
                squares += np.float32(vector[n]) ** 2
            found[row] = product / np.sqrt(squares)
    return found


@kernel
def unit_rows(rows: tuple[Array, Array], rarity: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """Return the chosen rows as compressed sparse rows of length 1, with terms scaled by `rarity`."""
    spans, cells = rows
    indptr = np.zeros(len(chosen) + 1, np.int64)
    terms, values = np.empty(len(chosen) * MAX_TERMS, np.int32), np.empty(len(chosen) * MAX_TERMS, np.float32)
    for k in range(len(chosen)):
        end, scale = indptr[k], inverse_norm(spans, cells, rarity, chosen[k])
        for cell in cells[spans[chosen[k], 0] : spans[chosen[k], 1]][:MAX_TERMS]:
            terms[end], values[end] = term_of(cell), scale * weight_of(cell, rarity)
            end += 1
        indptr[k + 1] = end
    return indptr, terms[: indptr[-1]], values[: indptr[-1]]


@kernel
def favour_popular(likeness: Array, likes: Array, tie_break: float) -> None:
    """Turn likenesses into scores: −∞ unless positive, and lowered by up to that share for having few likes."""
    for i in range(len(likeness)):
        doubt = tie_break / np.sqrt(1 + (max(likes[i], 0) if i < len(likes) else 0))
        likeness[i] = likeness[i] * (1 - doubt) if likeness[i] > 0 else -np.inf


@kernel
def overlaps(rows: tuple[Array, Array], row: int, others: Array) -> Array:
    """For each of `others`, the share of its and `row`'s cells that both have (Jaccard); 1 if either has none."""
    spans, cells = rows
    own, found = cells[spans[row, 0] : spans[row, 1]], np.ones(len(others), np.float32)
    for k in range(len(others)):
        theirs, shared = cells[spans[others[k], 0] : spans[others[k], 1]], 0
        for cell in theirs:
            for mine in own:
                shared += cell == mine
        if len(own) and len(theirs):
            found[k] = shared / (len(own) + len(theirs) - shared)
    return found


@kernel
def holding(rows: tuple[Array, Array], wanted: Array, size: int) -> Array:
    """Which of the first `size` rows have a cell that is among the ascending `wanted`."""
    spans, cells = rows
    found = np.zeros(size, np.bool_)
    for row in range(size):
        for n in range(spans[row, 0], spans[row, 1]):
            found[row] |= find(wanted, 0, len(wanted), cells[n]) >= 0
    return found
