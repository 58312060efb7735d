"""How far a user's ratings around one moment lie from their usual level."""

import numpy as np

from app.kernels.support.compiler import Array, kernel

SPANS = 3, 60, 3600, 864_000  # seconds: one screen, one minute, one session, ten days
_USUAL_SHRINKAGE, _SESSION_SHRINKAGE = 4, 2


@kernel
def session_biases(
    ratings: tuple[Array, Array, Array], times: Array, item_bias: Array, weights: Array, users: Array, at: Array
) -> Array:
    """Σ_s weights[s] · Σ_j k_sj (e_j − ē) / (2 + Σ_j k_sj) for each user and moment; 0 where the moment is NaN.

    e_j = r_j − item_bias_j, ē = Σ e_j / (4 + n), and k_sj = 1 / (1 + ((t_j − at) / SPANS[s])²).
    """
    indptr, columns, values = ratings
    found = np.zeros(len(users), np.float32)
    never = np.float32(1e20)  # the squared gap to an undated rating
    for n in range(len(users)):
        if np.isnan(at[n]):
            continue
        first, last = np.uint64(indptr[users[n]]), np.uint64(indptr[users[n] + 1])
        residuals, gaps = np.empty(last - first, np.float32), np.empty(last - first, np.float32)
        total = np.float32(0)
        for j in range(first, last):
            residuals[j - first] = values[j] - item_bias[np.uint32(columns[j])]
            total += residuals[j - first]
            gap = np.float32(times[j] - at[n])
            gaps[j - first] = gap * gap if gap * gap < never else never
        usual = total / (_USUAL_SHRINKAGE + len(gaps))
        for s in range(len(SPANS)):
            square, near, mass = np.float32(SPANS[s]) ** 2, np.float32(0), np.float32(0)
            for m in range(len(gaps)):
                k = square / (square + gaps[m])
                near += k * residuals[m]
                mass += k
            found[n] += weights[s] * (near - usual * mass) / (_SESSION_SHRINKAGE + mass)
    return found
