"""The rules that are in force for one request, with ids and tests turned into item numbers."""

from collections.abc import Sequence
from typing import NamedTuple, Self, TypeVar
from zlib import crc32

import numpy as np

from app.data.arrays import Array, Mask, Numbers
from app.data.fields import DAY, now
from app.kernels.ranking.boosts import MAX_FACTOR, apply_boost
from app.ranking.catalogue import Catalogue
from app.ranking.column import AttributeColumn
from app.ranking.rules.forms import Boost, Dated, Rules, period
from app.ranking.user_context import UserContext
from app.ranking.where import conditions

_Rule = TypeVar("_Rule", bound=Dated)


class Cap(NamedTuple):
    attribute: str
    column: AttributeColumn
    limit: int


class RulesInForce(NamedTuple):
    factors: Array | None  # by item; None if there is no boost
    pins: dict[int, int]  # each item's place, from 0
    caps: list[Cap]
    explore: float
    seed: tuple[int, int]
    disliked: Numbers

    @classmethod
    def of(cls, rules: Rules, catalogue: Catalogue, user: UserContext | None) -> Self:
        """Apply the rules to the catalogue as it is now. The columns that they name must be in it.

        No rule lifts an item that the user dislikes, even where the list may hold the items that they have seen.
        """
        moment, factors = now(), None
        disliked = user.items[user.values < 0] if user else np.empty(0, np.int32)
        if user and user.history.n_items > catalogue.size:  # a history can be a moment ahead of the catalogue
            disliked = disliked[disliked < catalogue.size]
        if boosts := _current(rules.boost, moment):
            factors = _factors(boosts, catalogue)
            factors.put(disliked, np.minimum(factors.take(disliked), 1.0))
        places = {catalogue.index.find(pin["item_id"]): pin["position"] - 1 for pin in _current(rules.pin, moment)}
        for item in places.keys() & disliked.tolist():
            del places[item]
        caps = [Cap(name, catalogue.columns[name], limit) for name, limit in rules.cap.items()]
        return cls(factors, places, caps, rules.explore, (crc32(rules.viewer.encode()), moment // DAY), disliked)


def _current(rules: Sequence[_Rule], moment: int) -> list[_Rule]:
    return [rule for rule in rules if (dates := period(rule))[0] <= moment < dates[1]]


def _factors(boosts: list[Boost], catalogue: Catalogue) -> Array:
    """Return each item's factor: the product of those of the boosts that match it."""
    factors = np.ones(catalogue.size)
    for boost in boosts:
        apply_boost(factors, _matching(boost, catalogue), float(min(boost["factor"], MAX_FACTOR)))
    return factors


def _matching(boost: Boost, catalogue: Catalogue) -> Mask:
    matching = catalogue.among(boost["item_ids"]) if "item_ids" in boost else np.ones(catalogue.size, bool)
    if "category" in boost:
        matching &= catalogue.content.in_categories(boost["category"], catalogue.size)
    for name, condition in conditions(boost.get("where")):
        catalogue.columns[name].narrow(matching, condition)
    return matching
