"""The names of the ranker's features, in the order in which the kernels write them."""

from app.models.blends.list_blend import ListBlend
from app.ranking.activity import RANKER_COUNTS

SCORE_FEATURES = ("first_stage", "has_first_stage", "personal", "ials")
LINK_FEATURES = tuple(
    f"{link}_{span}" for link in (*ListBlend.TABLES, "tastes", "words") for span in ("last", "recent")
)
TREND_FEATURES = (
    *("likes_an_hour", "share_1d", "share_5d", "share_30d"),  # a share is of all the item's likes
    *("usual_votes", "usual_share_5d"),  # the means over the user's recent items
    *("votes_gap", "share_5d_gap"),  # how far the item is from those
)
USER_FEATURES = (
    *("is_stranger", "items_met", "time_away", "in_a_visit", "tenure", "items_in_visit", "items_in_basket"),
    *("items_in_week", "baskets", "share_of_repeats", "last_value"),
)
REPEAT_FEATURES = (
    *("met", "times_chosen", "chosen_just_now", "chosen_lately", "chosen_often", "chosen_this_season"),
    *("baskets_since", "time_since", "overdue", "own_value", "repeat_rate"),
)
FEATURES = (*SCORE_FEATURES, *LINK_FEATURES, *RANKER_COUNTS, *TREND_FEATURES, *USER_FEATURES, *REPEAT_FEATURES)
