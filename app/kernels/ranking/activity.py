"""Counts of votes that fade with time."""

import numpy as np

from app.kernels.ranking.selection import BLOCK
from app.kernels.support.compiler import Array, inlined, kernel

LIKES, DISLIKES, ALL, SALES = 0, 1, 2, 3  # what a row of counts takes in
Votes = tuple[Array, Array, Array, Array, Array]  # indptr, items, values, times, and which are purchases


@kernel
def add_votes(counts: Array, peaks: Array, rows: tuple[Array, Array], origin: float, votes: Array, sign: float) -> None:
    """Add sign · size · 2^((time − origin) / half-life) to each vote's item, in the rows that take in its kind.

    `rows` holds each row's kind and half-life, and `votes` has rows of items, values, times and 1 for a purchase. A
    like's size is its value, and any other vote's is 1. An undated vote counts only where nothing fades.
    `peaks` is raised so that it stays at least the highest count in each block of items.
    """
    (kinds, half_lives), items, values, times, bought = rows, votes[0], votes[1], votes[2], votes[3]
    for n in range(len(items)):
        item, value = int(items[n]), values[n]
        for row in range(len(kinds)):
            kind, fades = kinds[row], half_lives[row] < np.inf
            if (kind == LIKES and value <= 0) or (kind == DISLIKES and value >= 0) or (fades and np.isnan(times[n])):
                continue
            if kind == SALES and not bought[n]:
                continue
            size = (value if kind == LIKES else 1.0) * (np.exp2((times[n] - origin) / half_lives[row]) if fades else 1)
            total = counts[row, item] + sign * size
            counts[row, item] = total if total > 1e-9 * size else 0  # what is left after taking a vote back is rounding
            peaks[row, item // BLOCK] = max(peaks[row, item // BLOCK], total)


@inlined
def _copy(votes: Votes, n: int, into: Array, at: int) -> None:
    into[0, at], into[1, at], into[2, at], into[3, at] = votes[1][n], votes[2][n], votes[3][n], votes[4][n]


@kernel
def vote_changes(before: Votes, after: Votes, row: int) -> tuple[Array, Array]:
    """Return the votes that one row has lost and those that it has gained, each in the form of `add_votes`.

    Any order of votes gives a right result, and ascending items give the shortest.
    """
    old, old_stop, new, new_stop = before[0][row], before[0][row + 1], after[0][row], after[0][row + 1]
    lost, gained = np.empty((4, old_stop - old)), np.empty((4, new_stop - new))
    n_lost = n_gained = 0
    while old < old_stop or new < new_stop:
        both = old < old_stop and new < new_stop
        if both and before[1][old] == after[1][new] and before[2][old] == after[2][new]:
            then, now = before[3][old], after[3][new]
            if before[4][old] == after[4][new] and (then == now or (np.isnan(then) and np.isnan(now))):
                old, new = old + 1, new + 1
                continue
        if new == new_stop or (both and before[1][old] <= after[1][new]):
            _copy(before, old, lost, n_lost)
            old, n_lost = old + 1, n_lost + 1
        else:
            _copy(after, new, gained, n_gained)
            new, n_gained = new + 1, n_gained + 1
    return lost[:, :n_lost].copy(), gained[:, :n_gained].copy()
