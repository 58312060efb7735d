"""The OpenAPI document's examples. Ids are the demo's, so that requests can be tried there as they stand."""

from typing import Any

_VERSION = "20270102-093000-4f2a9c1"
_SERVED = {"model": "blend", "model_version": _VERSION}
_PAIR = {"user_id": "ada", "item_id": "lunar-colony"}
_ITEM = {"title": "Lunar Colony (1998)", "categories": ["Science fiction"], "attributes": {"year": 1998}}
_ENTRY = {"item_id": "outer-signal", "score": 0.92, "predicted_rating": 4.6, "source": "model"}

PARAMETERS = _PAIR

SCHEMAS: dict[str, Any] = {
    "Rating": {**_PAIR, "rating": 5, "timestamp": "2025-06-01T20:15:00Z"},
    "Event": {**_PAIR, "type": "play", "event_id": "play-8841"},
    "Item": {"item_id": "lunar-colony", **_ITEM},
    "ItemFields": _ITEM,
    "User": {"user_id": "ada", "attributes": {"age": 36}},
    "UserFields": {"attributes": {"age": 36}},
    "Accepted": {"accepted": 1},
    "UserRatings": {
        "ratings": [{"item_id": "lunar-colony", "rating": 5, "timestamp": "2025-06-01T20:15:00Z", "weight": 1}],
        "next_cursor": None,
    },
    "PredictBody": {"pairs": [_PAIR, {"user_id": "ben", "item_id": "cold-alibi"}]},
    "Prediction": {**_PAIR, "rating": 4.4, "low": 3.7, "high": 5, "source": "model", **_SERVED},
    "Recommendations": {"user_id": "ada", "items": [{**_ENTRY, "title": "Outer Signal (2011)"}], **_SERVED},
    "RetrainBody": {"models": {"svdpp": {"factors": 20}}},
    "Alive": {"status": "alive"},
    "Readiness": {"status": "ready", "database": True, "model_version": _VERSION},
}
