"""What a caller asks of the list pipeline."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.ranking.user_context import UserContext
from app.ranking.where import Condition


class Filters(NamedTuple):
    category: Sequence[str] = ()
    exclude: Sequence[str] = ()
    include_seen: bool = False
    candidates: Sequence[str] | None = None  # ids, in the order given
    where: Mapping[str, Condition] | None = None


class ListRequest(NamedTuple):
    """A list for `user`, about `item`, or both. Serving fills in those and `history` from the ids in a request."""

    page: range = range(10)
    model: str | None = None  # None is the default for the task
    filters: Filters = Filters()
    diversity: float = 0.0
    explain: bool = False
    user: UserContext | None = None
    item: int | None = None
    scenario: str = "for_you"  # a built-in one
    history: Sequence[int] = ()  # the items that the request itself gave as liked, oldest first; `user` has them too
