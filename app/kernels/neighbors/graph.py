"""A sparse graph of which items follow which, and its two-step closure."""

import numpy as np

from app.kernels.ranking.selection import keep_largest, pack
from app.kernels.support.compiler import Array, inlined, kernel

Sparse = tuple[Array, Array, Array]  # indptr, columns, values


@inlined
def _add(sums: Array, met: Array, count: int, item: int, weight: float) -> int:
    """Add to an item's sum, and return the new count of `met`, which lists the items whose sums are above zero."""
    met[count] = item
    is_new = int(sums[item] == 0 and weight > 0)
    sums[item] += weight
    return count + is_new


@inlined
def _keep_best(sums: Array, met: Array, count: int, keys: Array, kept: Array) -> int:
    """Pack the largest of the sums that were met into `kept`, clear them all, and return how many were kept."""
    for n in range(count):
        keys[n] = pack(sums[met[n]], met[n])
        sums[met[n]] = 0
    if count > len(kept):
        keep_largest(keys, count, len(kept))
    count = min(count, len(kept))
    for n in range(count):
        kept[n] = keys[n]
    return count


@kernel
def step_rows(
    first: int, places: tuple[Array, ...], path: tuple[Array, Array, Array], steps: Array, n_items: int, keep: int
) -> tuple[Array, Array]:
    """Return each item's `keep` likeliest neighbours in users' histories, as counts and packed keys.

    `path` holds users, items and weights in time order. `places` lists where each item stands in it, for the items
    from `first` on. An item d steps later adds steps[0, d] times its weight, and one d steps earlier steps[1, d]. Sums
    are raised to the power 0.7, and each row is scaled to add up to 1.
    """
    (indptr, positions), (users, items, weights) = places, path
    sums, met, keys = np.zeros(n_items + 1), np.empty(n_items + 1, np.int32), np.empty(n_items + 1, np.int64)
    found = np.zeros(len(indptr) - 1, np.int64)
    kept, filled = np.empty(len(found) * keep, np.int64), 0
    for row in range(len(found)):
        item, count = first + row, 0
        for at in positions[indptr[row] : indptr[row + 1]]:
            for direction in range(2):
                for distance in range(steps.shape[1]):
                    other = at + (distance + 1) * (1 - 2 * direction)
                    if other < 0 or other >= len(items) or users[other] != users[at]:
                        break
                    if items[other] != item:
                        count = _add(sums, met, count, items[other], steps[direction, distance] * weights[other])
        total = 0.0
        for n in range(count):
            sums[met[n]] **= 0.7
            total += sums[met[n]]
        for n in range(count):
            sums[met[n]] /= total
        found[row] = _keep_best(sums, met, count, keys, kept[filled : filled + keep])
        filled += found[row]
    return found, kept[:filled].copy()


@kernel
def two_step_rows(
    first: int, near: tuple[Array, ...], far: Sparse, second_step: float, discounts: Array, keep: int
) -> tuple[Array, Array]:
    """Return the `keep` largest of (near + second_step · near · far) · discounts in each row, off the diagonal.

    `near` holds the rows from `first` on, and `far` all rows.
    """
    size = len(discounts) + 1
    sums, met, keys = np.zeros(size), np.empty(size, np.int32), np.empty(size, np.int64)
    found = np.zeros(len(near[0]) - 1, np.int64)
    kept, filled = np.empty(len(found) * keep, np.int64), 0
    for row in range(len(found)):
        item, count = first + row, 0
        for n in range(near[0][row], near[0][row + 1]):
            middle, weight = near[1][n], np.float64(near[2][n])
            count = _add(sums, met, count, middle, weight * discounts[middle])
            for m in range(far[0][middle], far[0][middle + 1]):
                other = far[1][m]
                if other != item:
                    count = _add(sums, met, count, other, second_step * weight * far[2][m] * discounts[other])
        found[row] = _keep_best(sums, met, count, keys, kept[filled : filled + keep])
        filled += found[row]
    return found, kept[:filled].copy()
