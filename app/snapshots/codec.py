"""`Stored` objects as a JSON tree whose leaves name arrays. Nothing is pickled."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

import app.models.registry  # noqa: F401 (defines every scorer that a snapshot can name)
from app.data.arrays import Array, Stored


class Encoder:
    """Turns objects into a JSON tree and collects their arrays, keeping a shared array once."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._places: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if id(value) not in self._places:
                self._places[id(value)] = len(self.arrays)
                self.arrays.append(value)
            return {"array": self._places[id(value)]}
        if isinstance(value, Stored):
            if "tag" not in vars(type(value)):
                raise TypeError(f'{type(value).__name__} cannot be stored until its class statement has tag="…"')
            names = [field.name for field in fields(value)]  # type: ignore[arg-type]
            parts = {value.stored_as.get(name, name): self.encode(getattr(value, name)) for name in names}
            return {"kind": value.tag, "fields": parts}
        if isinstance(value, dict):
            return {"map": {key: self.encode(part) for key, part in value.items()}}
        if isinstance(value, tuple):
            return [self.encode(part) for part in value]
        return value.item() if isinstance(value, np.generic) else value


def decode(tree: Any, array: Callable[[int], Array]) -> Any:
    if isinstance(tree, list):
        return tuple(decode(part, array) for part in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return array(tree["array"])
    if "map" in tree:
        return {key: decode(part, array) for key, part in tree["map"].items()}
    cls = Stored.by_tag[tree["kind"]]
    renamed = {stored: name for name, stored in cls.stored_as.items()}
    return cls(**{renamed.get(name, name): decode(part, array) for name, part in tree["fields"].items()})
