from typing import Annotated, NotRequired

from fastapi import Body, Query
from pydantic import BeforeValidator, Field, StrictBool, StrictInt
from typing_extensions import TypedDict

from app.api.routing import Closed, Rows, TheService, new_router
from app.data.fields import Id, Label, Number
from app.data.records import closed
from app.ranking.request import Filters, ListRequest
from app.ranking.where import Where
from app.serving.replies import Recommendations, SimilarItems, Standing

router = new_router("serving")

_MAX_LISTED, _MAX_CATEGORIES, _MAX_HISTORY = 1000, 256, 10_000

_N = Field(ge=1, le=_MAX_LISTED, description="How many items.")
_OFFSET = Field(ge=0, le=2**31, description="How many items to pass over first.")
_DIVERSITY = Field(ge=0, le=1, description="From 0, the best items, to 1, the most varied of the good ones.")
_EXPLAIN = Field(description="Name the user's own items that contributed most to each entry.")
_INCLUDE_SEEN = Field(description="Keep the items that the user has rated or has an event on.")
_MODEL = Field(description="A model of the live version; by default, the best for the task.")
_CATEGORY = Field(max_length=_MAX_CATEGORIES, fail_fast=True, description="Only items in any of these categories.")
_EXCLUDE = Field(description="Never these items.")


class _Narrowing(Closed):
    scenario: Label | None = None
    model: Annotated[Label | None, _MODEL] = None
    category: Annotated[list[Label], _CATEGORY] = Field(default_factory=list)
    exclude: Annotated[Rows[Label], _EXCLUDE] = Field(default_factory=list)


class StandingQuery(_Narrowing):
    include_seen: Annotated[bool, _INCLUDE_SEEN] = False


class SimilarQuery(_Narrowing):
    n: Annotated[int, _N] = 10
    offset: Annotated[int, _OFFSET] = 0


class ListQuery(SimilarQuery):
    diversity: Annotated[float, _DIVERSITY] = 0.0
    explain: Annotated[bool, _EXPLAIN] = False
    include_seen: Annotated[bool, _INCLUDE_SEEN] = False


@closed
class Encounter(TypedDict):
    item_id: Id
    rating: NotRequired[Annotated[Number | None, Field(description="Without one, the item counts as liked.")]]


def _listed(value: object) -> object:
    return [value] if type(value) in (str, int) else value


class ListBody(Closed):
    scenario: Label | None = None
    user_id: Id | None = Field(None, description="Whose stored history to use, if anyone's.")
    history: list[Encounter] = Field(
        default_factory=list,
        max_length=_MAX_HISTORY,
        fail_fast=True,
        description="A visit or a basket, oldest first. It adds to the user's history for this request alone.",
    )
    candidates: Rows[Id] | None = Field(None, description="Only these items, as from a search: ranked.")
    where: Where | None = Field(None, description="Tests on item attributes, which must all hold.")
    n: Annotated[StrictInt, _N] = 10
    offset: Annotated[StrictInt, _OFFSET] = 0
    model: Annotated[Label | None, _MODEL] = None
    category: Annotated[list[Id], _CATEGORY, BeforeValidator(_listed)] = Field(default_factory=list)
    exclude: Annotated[Rows[Id], _EXCLUDE, BeforeValidator(_listed)] = Field(default_factory=list)
    diversity: Annotated[Number, _DIVERSITY] = 0.0
    explain: Annotated[StrictBool, _EXPLAIN] = False
    include_seen: Annotated[StrictBool, _INCLUDE_SEEN] = False


_EXAMPLE = {"history": [{"item_id": "dune"}, {"item_id": "emma", "rating": 2}], "where": {"price": {"lte": 20}}, "n": 5}


@router.get("/users/{user_id}/recommendations")
async def recommend(service: TheService, user_id: str, query: Annotated[ListQuery, Query()]) -> Recommendations:
    """The user's top items. An unknown user gets popular ones."""
    filters = Filters(query.category, query.exclude, query.include_seen)
    page = range(query.offset, query.offset + query.n)
    return await service.recommender.recommend(
        user_id,
        ListRequest(page, query.model, filters, query.diversity, query.explain, scenario=query.scenario or "for_you"),
    )


@router.get("/items/{item_id}/similar")
async def similar_items(service: TheService, item_id: str, query: Annotated[SimilarQuery, Query()]) -> SimilarItems:
    """The items most like this one. An item with no ratings or events is matched by its description."""
    page = range(query.offset, query.offset + query.n)
    return await service.recommender.similar(
        item_id,
        ListRequest(page, query.model, Filters(query.category, query.exclude), scenario=query.scenario or "similar"),
    )


@router.post("/recommendations")
async def recommend_for(service: TheService, body: Annotated[ListBody, Body(examples=[_EXAMPLE])]) -> Recommendations:
    """Top items for a user, an anonymous visit or a basket, with every filter. Nothing is stored."""
    filters = Filters(body.category, body.exclude, body.include_seen, body.candidates, body.where)
    request = ListRequest(
        range(body.offset, body.offset + body.n),
        body.model,
        filters,
        body.diversity,
        body.explain,
        scenario=body.scenario or "for_you",
    )
    history = [(each["item_id"], each.get("rating")) for each in body.history]
    return await service.recommender.recommend(body.user_id, request, history)


@router.get("/users/{user_id}/recommendations/{item_id}")
async def explain_standing(
    service: TheService, user_id: str, item_id: str, query: Annotated[StandingQuery, Query()]
) -> Standing:
    """Why an item is in the user's list, or why not. Gives its rank and evidence, or the rule that keeps it out."""
    request = ListRequest(
        model=query.model,
        filters=Filters(query.category, query.exclude, query.include_seen),
        scenario=query.scenario or "for_you",
    )
    return await service.recommender.why_not(user_id, item_id, request)
