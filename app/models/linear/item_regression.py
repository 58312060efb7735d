"""Ridge regression from items to items. It is dense, so it covers the head of the catalogue and is then pruned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from app.data.arrays import Array, Floats, Numbers
from app.data.sparse import Interactions, Sparse, offsets_of
from app.errors import TrainingError
from app.kernels.linear.item_regression import strongest, symmetrise
from app.models.context import FitContext

HeadSize = Annotated[int, Field(ge=2, le=20_000, description="How many of the most used items the model covers.")]
Kept = Annotated[int, Field(ge=1, le=5000, description="Weights kept for each item, the largest in size.")]
Ridge = Annotated[float, Field(ge=0.01, le=1e9, description="λ: the penalty that every item's weights bear.")]
Dropout = Annotated[float, Field(ge=0, le=1000, description="δ: a further penalty, for each use of the item.")]

_BLOCK = 512  # rows of weights that are dense at a time
FLOPS = 8e10  # what one core does in a second of single-precision matrix products


class Cost(NamedTuple):
    """A rough forecast of one fit."""

    cpu_seconds: float
    bytes: float


@dataclass(frozen=True, eq=False)
class Head:
    """The most used items, in ascending order. An item with one user has nothing to generalise from."""

    items: Numbers
    n_items: int

    @classmethod
    def of(cls, feedback: Interactions, limit: int) -> "Head":
        counts = feedback.column_counts
        most_used = np.argsort(-counts, kind="stable")[: head_size(feedback, limit)]
        return cls(np.sort(most_used).astype(np.int32), len(counts))

    def __len__(self) -> int:
        return len(self.items)

    def places(self, items: Numbers) -> Numbers:
        """Each item's place in the head, or −1."""
        places = np.full(self.n_items, -1, np.int32)
        places[self.items] = np.arange(len(self))
        return places[items]

    def table(self, rows: Callable[[slice], Array], keep: int, context: FitContext) -> Sparse:
        """A table over the whole catalogue, of the `keep` strongest weights in each of the head's dense rows."""
        keep = min(keep, len(self))
        columns, values = np.zeros((len(self), keep), np.int32), np.zeros((len(self), keep), np.float32)
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(self), _BLOCK)]
        context.progress(0.5)
        context.map(lambda block: strongest(rows(block), block.start, columns[block], values[block]), blocks)
        found = values != 0
        counts = np.zeros(self.n_items, np.int64)
        counts[self.items] = found.sum(axis=1)
        return Sparse(offsets_of(counts), self.items[columns[found]], values[found], self.n_items)


def head_size(feedback: Interactions, limit: int) -> int:
    return min(limit, int(np.count_nonzero(feedback.column_counts > 1)))


def invert(gram: Floats) -> Floats:
    """The inverse, in place, of a positive definite matrix of which only the lower triangle is read."""
    from scipy.linalg import lapack  # serving starts faster without SciPy

    if not len(gram):
        return gram
    # LAPACK takes columns first: it sees the transpose, and so needs no copy.
    factor, failed = lapack.spotrf(gram.T, lower=False, overwrite_a=True, clean=False)
    if failed:
        raise TrainingError("some items are too alike to be told apart: raise regularization or dropout")
    inverse: Floats = lapack.spotri(factor, lower=False, overwrite_c=True)[0].T
    symmetrise(inverse)
    return inverse
