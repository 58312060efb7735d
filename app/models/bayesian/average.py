"""The mean of many factorisations, as one factorisation."""

import numpy as np

from app.data.arrays import Array, Floats


class ProductSum:
    """Σ P Qᵀ over the samples, kept as `left` `right`ᵀ and cut back to a fixed rank after each sample.

    Samples cannot simply be added up, since the chain is free to rotate both sides. Each side may carry further
    rows below the first `counts`, such as a prior's coefficients: they are turned along, but do not affect the cut.
    """

    def __init__(self, rank: int, weights: tuple[Floats, Floats]) -> None:
        self._rank, self._weights = rank, weights
        self.left, self.right = (np.zeros((len(each), 0), np.float32) for each in weights)

    def add(self, left: Floats, right: Floats) -> Array:
        """Add one sample, and return the matrix that took the columns of [self.left, left] to the new ones."""
        sides = np.hstack([self.left, left]), np.hstack([self.right, right])
        left_root, right_root = (_root(side * each[:, None]) for side, each in zip(sides, self._weights, strict=True))
        towards_left, values, towards_right = np.linalg.svd(left_root @ right_root.T)
        scale = np.maximum(values[: self._rank], 1e-6 * values[0] + 1e-30) ** -0.5
        left_turn: Array = right_root.T @ towards_right[: self._rank].T * scale
        right_turn = left_root.T @ towards_left[:, : self._rank] * scale
        self.left, self.right = sides[0] @ left_turn.astype(np.float32), sides[1] @ right_turn.astype(np.float32)
        return left_turn


def _root(matrix: Floats) -> Array:
    """A square R with RᵀR = matrixᵀ matrix."""
    squares, turn = np.linalg.eigh((matrix.T @ matrix).astype(np.float64))
    return np.transpose(turn * np.sqrt(np.maximum(squares, 0)))
