"""Searching, and choosing the best few. A score and its index pack into one int64: by score, then lower index."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from app.kernels.support.compiler import Array, inlined, kernel

_LOW = 0x7FFFFFFF
_ORDERED_MINUS_INFINITY = -0x7F800001
BLOCK = 32
_FEW, _SAMPLE = 128, 8192  # so few are worth sorting by counting, and a first look at so many values


@inlined
def pack(score: Any, index: Any) -> Any:
    bits = np.int64(np.float32(score).view(np.int32))
    return ((bits ^ ((bits >> 31) & _LOW)) << 32) | (_LOW - index)


def indices(keys: Array) -> Array:
    return (~keys & _LOW).astype(np.int32)


def scores(keys: Array) -> Array:
    bits = (keys >> 32).astype(np.int32)
    return np.asarray(bits ^ ((bits >> 31) & _LOW)).view(np.float32)


@inlined
def find(columns: Array, start: int, stop: int, wanted: int) -> int:
    """The position of `wanted` in sorted columns[start:stop], or −1."""
    length = stop - start
    if length == 0:
        return -1
    while length > 1:
        half = length // 2
        start += half * (columns[np.uint64(start + half)] <= wanted)
        length -= half
    return start if columns[start] == wanted else -1


@inlined
def highest(values: Array) -> Any:
    """The largest of some float32 values, none of them NaN. They are compared as integers, in vector registers."""
    bits, top = values.view(np.int32), np.int32(_ORDERED_MINUS_INFINITY)
    for n in range(len(bits)):
        top = max(top, np.int32(bits[n] ^ ((bits[n] >> 31) & _LOW)))
    return np.int32(top ^ ((top >> 31) & _LOW)).view(np.float32)


@kernel
def keep_largest(keys: Array, count: int, wanted: int) -> None:
    """Move the `wanted` largest of keys[:count] to the front, the smallest of them last. Keys are distinct."""
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) // 2
        pivot = keys[middle]
        keys[middle] = keys[high]
        split = np.uint64(low)
        for n in range(np.uint64(low), np.uint64(high)):  # swaps always, so there is no branch to mispredict
            key = keys[n]
            keys[n] = keys[split]
            keys[split] = key
            split += np.uint64(key > pivot)
        keys[high] = keys[split]
        keys[split] = pivot
        if int(np.int64(split)) >= wanted - 1:
            high = int(np.int64(split)) - 1
        if int(np.int64(split)) <= wanted - 1:
            low = int(np.int64(split)) + 1


@kernel
def reached_by(values: Array, allowed: Array, wanted: int) -> Any:
    """Return a high value that at least `wanted` allowed ones reach, or −∞, so that a search can pass over the rest.

    The first values are dealt into groups, and it is the wanted-th highest of the groups' maxima.
    """
    groups = (2 * wanted + BLOCK - 1) // BLOCK * BLOCK
    maxima, size = np.full(groups, -np.inf, values.dtype), min(len(values), len(allowed), _SAMPLE)
    for start in range(0, size, groups):
        some, open_ = values[start:size], allowed[start:size]
        for k in range(min(groups, len(some))):
            maxima[k] = some[k] if open_[k] & (some[k] > maxima[k]) else maxima[k]
    reached = -np.inf
    for value in maxima:
        as_high = np.int32(0)
        for k in range(groups):
            as_high = np.int32(as_high + (maxima[k] >= value))
        reached = max(reached, value if as_high >= wanted else -np.inf)
    return reached


@inlined
def above(values: Array, allowed: Array, bar: Any, start: int, stop: int) -> Any:
    """Return a bit for each allowed value above the bar, from `start` to `stop`, which are at most BLOCK apart."""
    bits = np.uint32(0)
    for k in range(np.uint32(stop - start)):
        i = np.uint64(start) + np.uint64(k)
        bits = np.uint32(bits | np.uint32(np.uint32((values[i] > bar) & allowed[i]) << np.uint32(k)))
    return bits


@inlined
def lowest_bit(bits: Any) -> tuple[int, Any]:
    """Return the place of the lowest bit that is set, and the other bits."""
    return int(trailing_zeros(bits)), np.uint32(bits & (bits - 1))


@inlined
def highest_bit(bits: Any) -> tuple[int, Any]:
    """The same for the highest."""
    place = BLOCK - 1 - int(np.int64(leading_zeros(np.uint32(bits))))
    return place, np.uint32(bits ^ (1 << place))


@kernel
def best(values: Array, allowed: Array, wanted: int) -> Array:
    """The indices of the largest allowed float32 values, best first. NaN and −∞ are never chosen."""
    size, bar = min(len(values), len(allowed)), np.float32(-np.inf)
    wanted = min(wanted, size)
    if wanted < 1:
        return np.empty(0, np.int32)
    if wanted <= _FEW:
        bar = np.nextafter(np.float32(reached_by(values, allowed, wanted)), bar)
    keys, count = np.empty(2 * wanted + 16 + BLOCK, np.int64), 0
    for start in range(0, size, BLOCK):
        bits = above(values, allowed, bar, start, min(start + BLOCK, size))
        while bits:
            k, bits = lowest_bit(bits)
            keys[count], count = pack(values[start + k], start + k), count + 1
        if count >= 2 * wanted + 16:
            keep_largest(keys, count, wanted)
            count = wanted
            bar = values[_LOW - (keys[wanted - 1] & _LOW)]
    if count > max(wanted, _FEW):
        keep_largest(keys, count, wanted)
        count = wanted
    return _in_order(keys[:count])[:wanted]


@inlined
def _in_order(keys: Array) -> Array:
    """Return the indices in the keys, highest key first. NumPy's sort takes seconds to compile."""
    ordered, count = np.empty(len(keys), np.int32), len(keys)
    if count <= _FEW:
        for key in keys:
            higher = 0
            for n in range(count):  # in vector registers, with no branch to mispredict
                higher += keys[n] > key
            ordered[higher] = _LOW - (key & _LOW)
        return ordered
    gap = 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:  # Shell's sort
        for n in range(gap, count):
            key, at = keys[n], n
            while at >= gap and keys[at - gap] < key:
                keys[at] = keys[at - gap]
                at -= gap
            keys[at] = key
        gap //= 3
    for n in range(count):
        ordered[n] = _LOW - (keys[n] & _LOW)
    return ordered


@kernel
def strongest(values: Array, columns: Array, barred: Array, wanted: int, signed: bool) -> tuple[Array, Array]:
    """For each row, the columns' names and the values of the `wanted` largest above zero; a value of 0 means none.

    With `signed`, negative values count by their size. A column named c is passed over where barred[c].
    """
    names, found = np.zeros((len(values), wanted), np.int32), np.zeros((len(values), wanted))
    for row in range(len(values)):
        bar = np.float32(0)
        for n in range(len(columns)):
            size = abs(values[row, n]) if signed else values[row, n]
            if size > bar and not barred[columns[n]]:
                k = wanted - 1
                while k and size > abs(found[row, k - 1]):
                    names[row, k], found[row, k] = names[row, k - 1], found[row, k - 1]
                    k -= 1
                names[row, k], found[row, k] = columns[n], values[row, n]
                bar = np.float32(abs(found[row, wanted - 1]))
    return names, found
