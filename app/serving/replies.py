"""The shapes of serving's answers."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.data.arrays import Numbers
from app.data.fields import Attribute
from app.ranking.catalogue import Catalogue
from app.ranking.filters import Filter
from app.ranking.model_set import Source
from app.ranking.reasons import Reasons
from app.ranking.rules.forms import MovingRule
from app.serving.scenarios import ScenarioChoice

Rule = Literal[Filter, "scenario", "cap", MovingRule]

_Source = Annotated[
    Source,
    Field(
        description="`model`: as trained. `fold_in`: from a history newer than the training. `content`: from "
        "descriptions or attributes. `trending`: from what others have liked lately. "
        "`orders`: from what shares orders. `history`: one of the user's own items. `new`: by its age. "
        "`request`: a candidate that the store does not know. `baseline` and `popular`: the fallbacks."
    ),
]
_Model = Annotated[str, Field(description="The model that was asked.", examples=["bias_svd"])]
_Scenario = Annotated[str, Field(description="The scenario that was asked for.", examples=["for_you"])]
_Version = Annotated[str | None, Field(description="Null before the first training.")]
_Title = Annotated[str, Field(description="Left out if the item has none.", examples=["Dune"])]
_PredictedRating = Annotated[float | None, Field(description="Null where there are no ratings.", examples=[4.31])]
Notices = Annotated[list[str], Field(description="Names that match nothing in the catalogue, if there are any.")]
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
    rule: NotRequired[Annotated[MovingRule, Field(description="The rule that gave the item its place, if any did.")]]
    attributes: NotRequired[Annotated[dict[str, Attribute], Field(description="Those of `fields` that the item has.")]]


class _UnderExperiment(TypedDict, total=False):
    experiment: Annotated[str, Field(description="The experiment that is running on the scenario, if one is.")]
    arm: Annotated[str, Field(description="The user's arm in it.")]


class ItemList(_UnderExperiment):
    items: list[Entry]
    scenario: _Scenario
    list_id: Annotated[str | None, Field(description="Send it with the events that follow. Null if `track` is false.")]
    model: _Model
    model_version: _Version
    notices: NotRequired[Notices]


class Recommendations(ItemList):
    user_id: str | None


class SimilarItems(ItemList):
    item_id: str


class AudienceMember(TypedDict):
    user_id: Annotated[str, Field(examples=["ann"])]
    score: Annotated[float, Field(description="Comparable only within one reply.", examples=[1.42])]


class Audience(TypedDict):
    item_id: str
    users: list[AudienceMember]
    model_version: _Version


class Standing(_UnderExperiment):
    user_id: str
    item_id: str
    title: NotRequired[_Title]
    eligible: Annotated[bool, Field(description="Whether the item is somewhere in the user's list.")]
    rule: Annotated[Rule | None, Field(description="What keeps it out or, if it is eligible, what moved it.")]
    detail: Annotated[str, Field(description="The same in a sentence.", examples=["It is number 3 in the list."])]
    rank: Annotated[int | None, Field(description="1 is the top of the list.", examples=[3])]
    score: float | None
    predicted_rating: _PredictedRating
    source: Source | None
    because: list[Reason]
    scenario: _Scenario
    model: _Model
    model_version: _Version
    notices: NotRequired[Notices]


def add_arm(choice: ScenarioChoice, reply: _UnderExperiment) -> None:
    if experiment := choice.experiment:
        reply["experiment"], reply["arm"] = experiment.name, experiment.arm_names[choice.arm]


def with_ids(catalogue: Catalogue, reasons: Reasons) -> list[list[Reason]]:
    """Replace item numbers with ids and titles."""
    pairs = list(chain.from_iterable(reasons))
    items = [item for item, _ in pairs]
    flat: list[Reason] = [
        {"item_id": item_id, "contribution": pair[1]}
        for item_id, pair in zip(catalogue.ids.texts(items), pairs, strict=True)
    ]
    add_titles(catalogue, items, flat)
    return [flat[start:stop] for start, stop in pairwise([0, *accumulate(map(len, reasons))])]


def add_titles(catalogue: Catalogue, items: list[int] | Numbers, described: list[Entry] | list[Reason]) -> None:
    if catalogue.titles.filled:
        for each, title in zip(described, catalogue.titles.texts(items), strict=True):
            if title:
                each["title"] = title


def add_attributes(catalogue: Catalogue, names: Sequence[str], items: list[int], entries: list[Entry]) -> None:
    columns = [(name, catalogue.columns[name]) for name in names]
    for item, entry in zip(items, entries, strict=True):
        entry["attributes"] = {name: value for name, column in columns if (value := column.value(item)) is not None}
