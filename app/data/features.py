"""Attributes and categories as indicator columns."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from app.data.arrays import Array, Numbers, Offsets, Stored
from app.data.sparse import Sparse, no_entries, offsets_of

Description = Mapping[str, Any]  # attribute names to scalars, or to lists of them

CATEGORIES = ""  # the name that an item's categories go under: no attribute can have it
_BINS = 8
_MAX_UNBINNED = 24  # a number with this few values is more likely a code than a quantity
_MIN_HOLDERS = 3  # a rarer value teaches nothing, and may identify its holder
_MAX_FEATURES = 2000


@dataclass(frozen=True, eq=False)
class Features(Stored, tag="Features"):
    """Which row has which feature, and the vocabulary that encodes later rows in the same way."""

    rows: Sparse
    names: tuple[str, ...]
    bin_edges: dict[str, tuple[float, ...]]

    @classmethod
    def learn(cls, n_rows: int, descriptions: Mapping[int, Description]) -> Self:
        numbers = defaultdict(list)
        for description in descriptions.values():
            for name, value in description.items():
                if type(value) in (int, float):
                    numbers[name].append(float(value))
        edges = {
            name: tuple(np.unique(np.quantile(values, np.arange(1, _BINS) / _BINS)).tolist())
            for name, values in numbers.items()
            if len(set(values)) > _MAX_UNBINNED
        }
        holders = Counter(token for each in descriptions.values() for token in set(_tokens(each, edges)))
        common = sorted(holders, key=lambda token: (-holders[token], token))[:_MAX_FEATURES]
        names = tuple(sorted(token for token in common if holders[token] >= _MIN_HOLDERS))
        return cls(_encode(n_rows, descriptions, _positions(names), edges), names, edges)

    def encode(self, n_rows: int, descriptions: Mapping[int, Description]) -> Self:
        """Encode other rows in this vocabulary."""
        rows = (
            _encode(n_rows, descriptions, self._columns, self.bin_edges)
            if descriptions
            else no_entries(n_rows, len(self.names))
        )
        return type(self)(rows, self.names, self.bin_edges)

    def only(self, row: int) -> Self:
        """Return that row alone, as row 0."""
        return type(self)(self.rows.only(row), self.names, self.bin_edges)

    def take_rows(self, rows: Array) -> Self:
        return type(self)(self.rows.take_rows(rows), self.names, self.bin_edges)

    def of(self, row: int) -> Numbers:
        """Return that row's features."""
        return self.rows.columns[self.rows.span(row)]

    def listing(self, rows: Sequence[Collection[int]]) -> Self:
        """Return other rows, each given as its features in this vocabulary."""
        matrix = _indicators(np.array(list(map(len, rows))), list(chain.from_iterable(rows)), len(self.names))
        return type(self)(matrix, self.names, self.bin_edges)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return _positions(self.names)


def _positions(names: tuple[str, ...]) -> dict[str, int]:
    return {name: column for column, name in enumerate(names)}


def _tokens(description: Description, edges: Mapping[str, tuple[float, ...]]) -> Iterator[str]:
    for name, held in description.items():
        for value in held if isinstance(held, list) else [held]:
            if type(value) not in (int, float):
                yield f"{name}={value}"
            elif name in edges:
                yield f"{name}#{bisect_right(edges[name], value)}"
            else:
                yield f"{name}={value:.15g}"


def _encode(
    n_rows: int,
    descriptions: Mapping[int, Description],
    known: Mapping[str, int],
    edges: Mapping[str, tuple[float, ...]],
) -> Sparse:
    counts = np.zeros(n_rows, np.int64)
    columns: list[int] = []
    for row in sorted(descriptions):
        held = sorted({known[token] for token in _tokens(descriptions[row], edges) if token in known})
        counts[row] = len(held)
        columns += held
    return _indicators(counts, columns, len(known))


def _indicators(counts: Offsets, columns: list[int], n_columns: int) -> Sparse:
    return Sparse(offsets_of(counts), np.array(columns, np.int32), np.ones(len(columns), np.float32), n_columns)
