"""Array types, and the base of everything that a snapshot can hold."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Numbers = NDArray[np.int32]  # of users or items
Offsets = NDArray[np.int64]
Times = NDArray[np.float64]  # epoch seconds; NaN where undated
Mask = NDArray[np.bool_]


class Stored:
    """A frozen dataclass of arrays, JSON values, tuples, dicts and other `Stored` objects.

    Snapshots record it by class and field names, so those names are part of the snapshot format.
    """

    kinds: ClassVar[dict[str, type["Stored"]]] = {}

    def __init_subclass__(cls) -> None:
        Stored.kinds[cls.__name__] = cls
