"""The one path from a request to a list: filter, sources, rank, rules, page.

Serving, "why not", `nextpick recommend` and evaluation all run it, so what is measured is what is served.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice, tee
from typing import NamedTuple, Self

from app.data.arrays import Mask
from app.ranking import diversity
from app.ranking.activity import ItemActivity
from app.ranking.catalogue import Catalogue
from app.ranking.cold_start import ColdStart
from app.ranking.filters import eligible_items
from app.ranking.model_set import ModelSet
from app.ranking.ranked_items import RankedItems, top_items
from app.ranking.request import ListRequest
from app.ranking.rules.arrangement import Arrangement, as_ranked
from app.ranking.rules.in_force import RulesInForce
from app.ranking.rules.order import Order
from app.ranking.scenarios import BUILT_IN
from app.ranking.scenarios.base import ListInputs
from app.ranking.score_source import ScoreSource


class Location(NamedTuple):
    """Where an eligible item stands in a list."""

    plain_rank: int | None  # from 1, before any rule; None if the scenario does not list the item
    rank: int | None = None  # None if it is not listed, or a cap removes it
    entry: RankedItems | None = None  # the item, as a list of one
    capped_by: str | None = None  # the attribute


class ListPipeline(NamedTuple):
    model_set: ModelSet
    catalogue: Catalogue
    cold_start: ColdStart
    activity: ItemActivity

    @classmethod
    def of(cls, model_set: ModelSet, catalogue: Catalogue | None = None) -> Self:
        """Build a pipeline over data that will not change. Without a catalogue, every item is available."""
        catalogue = catalogue or Catalogue.blank(model_set.data.n_items)
        cold_start = ColdStart.of(model_set, catalogue.content)
        return cls(model_set, catalogue, cold_start, ItemActivity(model_set.trained_counts))

    def model_for(self, request: ListRequest) -> str:
        """Name the model that answers the request, or raise if the version has none that can."""
        if request.item and BUILT_IN[request.scenario].about_item:
            return self.model_set.for_similar(request.model)
        return self.model_set.for_lists(request.model)

    def filter(self, request: ListRequest) -> Mask:
        return eligible_items(self.catalogue, request)

    def rules(self, request: ListRequest) -> RulesInForce | None:
        if not (rules := request.rules):
            return None
        if BUILT_IN[request.scenario].own_items:
            rules = rules._replace(explore=0)
        return RulesInForce.of(rules, self.catalogue, request.user)

    def run(self, request: ListRequest, eligible: Mask | None = None, rules: RulesInForce | None = None) -> RankedItems:
        """Return the page that was asked for.

        Only `filter` and `rules` need the catalogue to stand still. A caller that passes the results of both may run
        the rest on a thread.
        """
        if eligible is None:
            eligible, rules = self.filter(request), self.rules(request)
        sources, page = self._sources(request, eligible), request.page
        if not rules:
            return self._plain_page(request, sources, eligible, page)
        if page.start >= len(eligible):
            return as_ranked(())
        entries = self._arrangement(request, sources, eligible, rules).entries(page.stop)
        return as_ranked(islice(entries, page.start, page.stop))

    def locate(self, request: ListRequest, item: int, eligible: Mask, rules: RulesInForce | None) -> Location:
        eligible[item] = True  # it may have been edited since the caller looked
        sources, again = tee(self._sources(request, eligible))
        plain = self._plain_page(request, sources, eligible, range(len(eligible)))
        if not (places := (plain.items == item).nonzero()[0].tolist()):
            return Location(None)
        plain_rank = places[0] + 1
        if not rules:
            return Location(plain_rank, plain_rank, plain.at(places))
        arrangement = self._arrangement(request, again, eligible, rules)
        for rank, entry in enumerate(arrangement.entries(plain_rank), 1):
            if entry.item == item:
                return Location(plain_rank, rank, as_ranked([entry]))
        return Location(plain_rank, capped_by=arrangement.capped_by(item))

    def _sources(self, request: ListRequest, eligible: Mask) -> Iterator[ScoreSource]:
        return BUILT_IN[request.scenario].sources(ListInputs(request, self.model_for(request), eligible, *self))

    def _plain_page(
        self, request: ListRequest, sources: Iterator[ScoreSource], eligible: Mask, page: range
    ) -> RankedItems:
        if not request.diversity:
            return top_items(sources, eligible, page.stop).after(page.start)
        return self._diverse_page(request.diversity, top_items(sources, eligible, diversity.depth(page)), page)

    def _diverse_page(self, level: float, ranked: RankedItems, page: range) -> RankedItems:
        return diversity.diverse_page(ranked, page, level, self.model_set, self.catalogue.content)

    def _arrangement(
        self, request: ListRequest, sources: Iterator[ScoreSource], eligible: Mask, rules: RulesInForce
    ) -> Arrangement:
        diversify = partial(self._diverse_page, request.diversity) if request.diversity else None
        order = Order(sources, eligible, rules.factors, diversify)
        return Arrangement(order, rules, eligible, self.activity, request.item)
