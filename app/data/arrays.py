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


def quantised(vector: Array) -> Array:
    """Return the vector's direction, with a byte for each number."""
    return np.asarray(np.round(vector / (np.abs(vector).max(initial=0) or 1) * 127), np.int8)


def run_starts(*keys: Array) -> Mask:
    """Mark the first place, and each at which any of the keys differs from the place before."""
    starts = np.ones(len(keys[0]), bool)
    starts[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return starts


def distinct(keys: Array) -> Array:
    """Return the distinct keys, ascending. For millions, the hash table of `np.unique` is many times slower."""
    ordered = np.sort(keys)
    return np.asarray(ordered[run_starts(ordered)])


class Stored:
    """A frozen dataclass of arrays, JSON values, tuples, dicts and other `Stored` objects.

    A snapshot records it under its `tag`, and each field under the field's name or else its entry in `stored_as`.
    Those strings are the snapshot format, so classes and fields can be renamed while the strings stay.
    """

    by_tag: ClassVar[dict[str, type["Stored"]]] = {}
    tag: ClassVar[str]
    stored_as: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, tag: str | None = None) -> None:
        """Register the class under its tag. Only an abstract class has none."""
        if tag:
            if Stored.by_tag.setdefault(tag, cls) is not cls:
                raise TypeError(f"{cls.__name__} and {Stored.by_tag[tag].__name__} both have the tag {tag!r}")
            cls.tag = tag
