"""The shapes of serving's answers."""

from typing import NotRequired

from typing_extensions import TypedDict

from app.ranking.ensemble import Source


class Reason(TypedDict):
    item_id: str
    contribution: float


class Prediction(TypedDict):
    user_id: str
    item_id: str
    rating: float
    low: float | None
    high: float | None
    source: Source
    model: str
    model_version: str
    because: NotRequired[list[Reason]]


class Predictions(TypedDict):
    predictions: list[Prediction]
    model: str
    model_version: str


class Entry(TypedDict):
    item_id: str
    score: float
    predicted_rating: float | None
    source: Source
    title: NotRequired[str]
    because: NotRequired[list[Reason]]


class Recommendations(TypedDict):
    user_id: str | None
    items: list[Entry]
    model: str
    model_version: str | None
