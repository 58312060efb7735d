"""The names of the ranker's features, in the order in which `kernels/ranking/features.py` writes them."""

from app.models.blends.list_blend import ListBlend
from app.ranking.activity import RANKER_COUNTS

MODEL_FEATURES = (
    "first_stage",
    "has_first_stage",
    "ials",
    *(f"{table}_{span}" for table in ListBlend.TABLES for span in ("last", "recent")),
)
USER_FEATURES = (
    *("is_stranger", "items_met", "time_away", "in_a_visit", "tenure", "items_in_visit", "items_in_basket"),
    *("items_in_week", "baskets", "share_of_repeats", "last_value"),
)
REPEAT_FEATURES = (
    *("met", "times_chosen", "chosen_just_now", "chosen_lately", "chosen_often", "chosen_this_season"),
    *("baskets_since", "time_since", "overdue", "own_value"),
)
FEATURES = (*MODEL_FEATURES, *RANKER_COUNTS, *USER_FEATURES, *REPEAT_FEATURES, "repeat_rate")
