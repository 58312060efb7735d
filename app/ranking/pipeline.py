"""The one path from a request to a list: filter, sources, rank, rules, page.

Serving, "why not", `nextpick recommend` and evaluation all run it, so what is measured is what is served.
"""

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
from app.ranking.scenarios import BUILT_IN
from app.ranking.scenarios.base import ListInputs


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

    def run(self, request: ListRequest, eligible: Mask | None = None) -> RankedItems:
        """Return the page that was asked for.

        Only `filter` needs the catalogue to stand still. A caller that passes its result may run the rest on a thread.
        """
        model, page = self.model_for(request), request.page
        if eligible is None:
            eligible = self.filter(request)
        sources = BUILT_IN[request.scenario].sources(ListInputs(request, model, eligible, *self))
        if not request.diversity:
            return top_items(sources, eligible, page.stop).after(page.start)
        ranked = top_items(sources, eligible, diversity.depth(page))
        return diversity.diverse_page(ranked, page, request.diversity, self.model_set, self.catalogue.content)

    def locate(self, request: ListRequest, item: int, eligible: Mask) -> tuple[int, RankedItems]:
        """Return how many items come before an eligible one, and that item as a list of one."""
        eligible[item] = True  # it may have been edited since the caller looked
        ranked = self.run(request._replace(page=range(len(eligible))), eligible)
        place = int((ranked.items == item).argmax())
        return place, ranked.at([place])
