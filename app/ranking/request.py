"""What a caller asks of the list pipeline."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.ranking.user_context import UserContext
from app.ranking.where import Condition


class Filters(NamedTuple):
    category: Sequence[str] = ()
    exclude: Sequence[str] = ()
    include_seen: bool = False
    candidates: Sequence[str] | None = None
    where: Mapping[str, Condition] | None = None


class ListRequest(NamedTuple):
    """A list for `user`, or of the items similar to `item`. Serving fills those two in from the ids in a request."""

    page: range = range(10)
    model: str | None = None  # None is the default for the task
    filters: Filters = Filters()
    diversity: float = 0.0
    explain: bool = False
    user: UserContext | None = None
    item: int | None = None
