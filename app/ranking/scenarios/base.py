"""What a built-in scenario is, and what it is given."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from app.data.arrays import Mask
from app.ranking.activity import ItemActivity
from app.ranking.catalogue import Catalogue
from app.ranking.cold_start import ColdStart
from app.ranking.model_set import ModelSet
from app.ranking.request import ListRequest
from app.ranking.score_source import ScoreSource
from app.ranking.user_context import UserContext


class ListInputs(NamedTuple):
    request: ListRequest
    model: str  # the one that the request names, or the default
    eligible: Mask  # as long as the catalogue, which may be longer than the trained one
    model_set: ModelSet
    catalogue: Catalogue
    cold_start: ColdStart
    activity: ItemActivity

    @property
    def user(self) -> UserContext:
        """The request's user, which it has unless it is about an item."""
        assert self.request.user
        return self.request.user


class BuiltIn(NamedTuple):
    sources: Callable[[ListInputs], Iterator[ScoreSource]]
    """Yields what scores the items, best source first. An item that no source scores is not listed."""
    keeps_seen: bool = False
    """Whether it lists the items that the user has met, as `include_seen` does."""
    about_item: bool = False
    """Whether it answers about `request.item`, in which case there may be no `request.user`. The others have one."""
    own_items: bool = False
    """Whether it lists the user's own items alone, so that no rule may bring in another."""
    history_is_basket: bool = False
    """Whether the request's `history` is a basket, whose items are never listed, even with `include_seen`."""
    description: str = ""
    """What it lists, in a line for people."""
