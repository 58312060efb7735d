"""The OpenAPI document's examples. Ids are the demo's, so that requests can be tried there as they stand."""

from typing import Any

_TIME, _VERSION = "2025-06-01T20:15:00Z", "20250602-093000-4f2a9c1"
_LIST_ID = "Ldccd566b1d1aea5d07a452d5f849b89b"
_PAIR = {"user_id": "ada", "item_id": "lunar-colony"}
_USER = {"user_id": "ada", "attributes": {"age": 52}, "ignored": False}
_ITEM = {
    "item_id": "lunar-colony",
    "title": "Lunar Colony (2024)",
    "text": "A starship crew, a failing reactor and a message from deep space.",
    "categories": ["Science fiction"],
    "attributes": {"year": 2024},
    "available": True,
}
_RATED = {"model": "rating_blend", "model_version": _VERSION}
_LISTED = {"scenario": "for_you", "model": "list_blend", "model_version": _VERSION}
_PREDICTION = {**_PAIR, "rating": 4.4, "low": 3.7, "high": 5, "source": "model", **_RATED}
_ENTRY = {"item_id": "silent-voyage", "title": "Silent Voyage (1999)", "source": "model"}
_EVIDENCE = {"score": 9.7, "predicted_rating": 4.1, "because": [{"item_id": "lunar-signal", "contribution": 1.2}]}
_JOB = {"job_id": "4f2a9c1e07b3d655", "kind": "retrain", "status": "running", "progress": 0.4, "stage": "fitting svdpp"}
_JOB |= {"created": _TIME, "started": _TIME, "finished": None, "model_version": None, "error": None}

PARAMETERS = _PAIR

SCHEMAS: dict[str, Any] = {
    "Rating": {**_PAIR, "rating": 5, "timestamp": _TIME},
    "Event": {**_PAIR, "type": "play", "event_id": "play-8841"},
    "Item": _ITEM,
    "User": _USER,
    "Accepted": {"accepted": 1},
    "WriteCounts": {"accepted": 2, "stored": 1},
    "UserRatings": {
        "ratings": [{"item_id": "lunar-colony", "rating": 5, "timestamp": _TIME, "weight": 1}],
        "next_cursor": None,
    },
    "UserEvents": {
        "events": [
            {"item_id": "lunar-colony", "type": "purchase", "timestamp": _TIME, "weight": 1}
            | {"event_id": None, "order_id": "1001", "value": 12.5, "list_id": None}
        ],
        "next_cursor": None,
    },
    "EventTypeSetting": {"meaning": "positive", "hides": "30d"},
    "UndoCounts": {"deleted": 1200, "restored": 40, "users": 3, "items": 0},
    "ItemRecord": _ITEM,
    "ItemRecords": {"items": [_ITEM], "next_cursor": "1"},
    "UserRecord": _USER,
    "UserRecords": {"users": [_USER], "next_cursor": "1"},
    "PredictBody": {"pairs": [_PAIR, {"user_id": "ben", "item_id": "cold-alibi"}]},
    "Prediction": _PREDICTION,
    "Predictions": {"predictions": [_PREDICTION], **_RATED},
    "Recommendations": {"user_id": "ada", "items": [{**_ENTRY, **_EVIDENCE}], "list_id": _LIST_ID, **_LISTED},
    "SimilarItems": {
        "item_id": "lunar-colony",
        "items": [{**_ENTRY, "score": 0.5, "predicted_rating": None}],
        **_LISTED,
        "scenario": "similar",
        "list_id": _LIST_ID,
    },
    "Standing": {
        "user_id": "ada",
        **_ENTRY,
        "eligible": True,
        "rule": None,
        "detail": "The item is number 7 in the user's list.",
        "rank": 7,
        **_EVIDENCE,
        **_LISTED,
    },
    "Definition": {
        "scenario": "for_you",
        "arms": {"holdout": {"share": 0.1, "scenario": "best_sellers"}, "ours": {"share": 0.9, "scenario": "for_you"}},
        "metric": {"type": "purchase", "measure": "value"},
    },
    "RetrainBody": {"models": {"svdpp": {"factors": 20}}},
    "Job": {**_JOB, "verdict": None, "models": {}},
    "Alive": {"status": "alive"},
    "Readiness": {"status": "ready", "database": True, "model_version": _VERSION},
    "Stats": {
        "ratings": 26612,
        "events": 5549,
        "users": 2650,
        "items": 512,
        "changes": 13,
        "rating_scale": [0, 5],
        "model_version": _VERSION,
        "model_fault": None,
        "ratings_since_training": 12,
        "next_retrain": "2025-06-02T09:45:00Z",
        "pinned": False,
        "rejection": None,
    },
}
