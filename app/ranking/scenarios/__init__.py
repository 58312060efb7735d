"""The built-in scenarios: what each kind of list scores."""

from app.ranking.scenarios.base import BuiltIn
from app.ranking.scenarios.bought_together import bought_together
from app.ranking.scenarios.counted import best_sellers, trending
from app.ranking.scenarios.modelled import for_you, similar
from app.ranking.scenarios.new import new
from app.ranking.scenarios.own_items import buy_again, recently_viewed

RERANK = "rerank"

BUILT_IN: dict[str, BuiltIn] = {
    "for_you": BuiltIn(for_you, description="What the user will want next, among the items that they have not met."),
    "similar": BuiltIn(similar, about_item=True, description="Alternatives to an item."),
    "bought_together": BuiltIn(
        bought_together,
        about_item=True,
        history_is_basket=True,
        description="What goes into the same order as an item, or as a basket.",
    ),
    "buy_again": BuiltIn(
        buy_again,
        keeps_seen=True,
        own_items=True,
        history_is_basket=True,
        description="What the user has bought, most due first.",
    ),
    "recently_viewed": BuiltIn(
        recently_viewed,
        keeps_seen=True,
        own_items=True,
        description="What the user looked at and did not buy, newest first.",
    ),
    "trending": BuiltIn(trending, description="What is rising now."),
    "best_sellers": BuiltIn(best_sellers, description="What has been bought most, or else liked most."),
    "new": BuiltIn(new, description="The newest items, the user's kind first."),
    RERANK: BuiltIn(for_you, keeps_seen=True, description="Every available candidate, in the user's order."),
}
