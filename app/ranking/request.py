"""What a caller asks of the list pipeline."""

from collections.abc import Sequence
from typing import NamedTuple

from app.ranking.rules.forms import Rules
from app.ranking.user_context import UserContext
from app.ranking.where import Condition


class Filters(NamedTuple):
    categories: Sequence[Sequence[str]] = ()  # an item must be in some category of each group
    exclude: Sequence[str] = ()
    include_seen: bool = False
    candidates: Sequence[str] | None = None  # ids, in the order given
    where: Sequence[tuple[str, Condition]] = ()
    exclude_category: Sequence[str] = ()
    described_only: bool = False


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
    rules: Rules | None = None
    fields: Sequence[str] = ()  # the attributes to give with each entry

    def attributes(self) -> list[str]:
        """Name every attribute that the filters, the rules or `fields` read."""
        names = [name for name, _ in self.filters.where] + list(self.fields)
        if rules := self.rules:
            names += [*rules.cap, *(name for boost in rules.boost for name in boost.get("where", ()))]
        return names
