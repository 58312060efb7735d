"""The factors by which boosts divide items' ranks."""

import numpy as np

from app.kernels.support.compiler import Array, kernel

MAX_FACTOR = 1e30  # no list is long enough to tell a greater one from this, and ranks divided by it stay finite


@kernel
def apply_boost(factors: Array, matching: Array, factor: float) -> None:
    """Multiply the factors of the matching items."""
    for i in range(len(factors)):
        factors[i] = min(max(factors[i] * factor, 1 / MAX_FACTOR), MAX_FACTOR) if matching[i] else factors[i]


@kernel
def lifts(factors: Array, eligible: Array) -> tuple[int, float]:
    """Return how many eligible items have a factor above 1, and the greatest factor among them, or 1."""
    count, bits = 0, factors.view(np.int64)
    greatest = one = np.float64(1).view(np.int64)
    for i in range(len(bits)):  # positive floats compare as their bits do, and those compare in vector registers
        count += (bits[i] > one) & eligible[i]
        greatest = max(greatest, bits[i] * eligible[i])
    return count, np.int64(greatest).view(np.float64)
