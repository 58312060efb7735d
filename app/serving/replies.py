"""The shapes of serving's answers."""

from typing import Annotated, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.data.arrays import Floats
from app.ranking.ensemble import Source
from app.ranking.tiers import Reasons
from app.serving.catalogue import Catalogue
from app.serving.eligibility import Rule

_Source = Annotated[
    Source,
    Field(
        description="`model`: as trained. `fold_in`: from a history newer than the training. `content`: from "
        "descriptions or attributes. `baseline` and `popular`: the fallbacks."
    ),
]
_Model = Annotated[str, Field(description="The model that was asked.", examples=["bias_svd"])]
_Version = Annotated[str | None, Field(description="Null before the first training.")]
_Title = Annotated[str, Field(description="Left out if the item has none.", examples=["Dune"])]
_PredictedRating = Annotated[float | None, Field(description="Null where there are no ratings.", examples=[4.31])]
_End = Annotated[float | None, Field(description="An end of the 80% interval for the real rating, if there is one.")]


class Reason(TypedDict):
    item_id: Annotated[str, Field(description="One of the user's own items.", examples=["solaris"])]
    contribution: Annotated[float, Field(description="What it adds to the score or rating.", examples=[0.21])]
    title: NotRequired[_Title]


_Because = Annotated[list[Reason], Field(description="The user's items that contributed most, with `explain`.")]


class Prediction(TypedDict):
    user_id: str
    item_id: str
    rating: Annotated[float, Field(description="Always on the rating scale.", examples=[4.31])]
    low: _End
    high: _End
    source: _Source
    model: _Model
    model_version: str
    because: NotRequired[_Because]


class Predictions(TypedDict):
    predictions: list[Prediction]
    model: _Model
    model_version: str


class Entry(TypedDict):
    item_id: Annotated[str, Field(examples=["dune"])]
    score: Annotated[float, Field(description="Comparable only within one source.", examples=[0.87])]
    predicted_rating: _PredictedRating
    source: _Source
    title: NotRequired[_Title]
    because: NotRequired[_Because]


class Recommendations(TypedDict):
    user_id: str | None
    items: list[Entry]
    model: _Model
    model_version: _Version


class SimilarItems(TypedDict):
    item_id: str
    items: list[Entry]
    model: _Model
    model_version: _Version


class Standing(TypedDict):
    user_id: str
    item_id: str
    title: NotRequired[_Title]
    eligible: Annotated[bool, Field(description="Whether the item is somewhere in the user's list.")]
    rule: Annotated[Rule | None, Field(description="What keeps it out.")]
    detail: Annotated[str, Field(description="The same in a sentence.", examples=["It is number 3 in the list."])]
    rank: Annotated[int | None, Field(description="1 is the top of the list.", examples=[3])]
    score: float | None
    predicted_rating: _PredictedRating
    source: Source | None
    because: list[Reason]
    model: _Model
    model_version: _Version


def rounded(values: Floats) -> list[float]:
    """Without the digits that float32 never had."""
    return (np.rint(np.multiply(values, 1e4, dtype=np.float64)) / 1e4).tolist()  # type: ignore[no-any-return]


def worded(catalogue: Catalogue, reasons: Reasons) -> list[list[Reason]]:
    """With ids and titles for numbers."""
    items = list({item for row in reasons for item, _ in row})
    names = dict(zip(items, zip(catalogue.ids.texts(items), catalogue.titles.texts(items), strict=True), strict=True))
    rows = []
    for row in reasons:
        because: list[Reason] = []
        for item, contribution in row:
            item_id, title = names[item]
            because.append({"item_id": item_id, "contribution": contribution})
            if title:
                because[-1]["title"] = title
        rows.append(because)
    return rows
