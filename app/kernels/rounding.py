"""Numbers as replies show them."""

import numpy as np

from app.kernels.compiler import Array, exact_kernel


@exact_kernel
def round_off(values: Array, unit: float) -> Array:
    """To the nearest 1 / unit, in double precision. For ten values it costs a fraction of NumPy's three calls."""
    found = np.empty(len(values))
    for n in range(len(values)):
        found[n] = np.rint(np.float64(values[n]) * unit) / unit
    return found
