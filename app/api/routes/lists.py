from functools import cached_property
from typing import Annotated, ClassVar, NotRequired, cast

from fastapi import Body, Query
from pydantic import BeforeValidator, Field, Json, WithJsonSchema
from typing_extensions import TypedDict

from app.api.routing import Closed, Rows, TheService, new_router
from app.data.fields import Id, Label, Number
from app.data.records import closed
from app.ranking.rules.forms import MAX_CATEGORIES
from app.ranking.where import Where
from app.serving import list_options as option
from app.serving.list_options import RequestOptions
from app.serving.replies import Audience, Recommendations, SimilarItems, Standing

router = new_router("serving")

_MAX_HISTORY = _MAX_AUDIENCE = 10_000
_UNSET: tuple[object, ...] = None, []

_Categories = Annotated[list[Label], Field(max_length=MAX_CATEGORIES, fail_fast=True)]
_WhereAsJson = Annotated[Json[Where], WithJsonSchema({"type": "string", "contentMediaType": "application/json"})]


def _split_at_commas(values: list[str]) -> list[str]:
    return [name for value in values for name in value.split(",")]


class _Narrowing(Closed):
    """No option has a default of its own here, since one that is left out comes from the scenario."""

    is_cached: ClassVar = True  # it holds no user's id, which would have to go with an erasure

    scenario: Annotated[Label | None, option.SCENARIO] = None
    track: Annotated[bool | None, option.TRACK] = None
    model: Annotated[Label | None, option.MODEL] = None
    category: Annotated[_Categories, option.CATEGORY] = Field(default_factory=list)
    exclude_category: Annotated[_Categories, option.EXCLUDE_CATEGORY] = Field(default_factory=list)
    exclude: Annotated[Rows[Label], option.EXCLUDE] = Field(default_factory=list)
    described_only: Annotated[bool | None, option.DESCRIBED_ONLY] = None
    where: _WhereAsJson | None = Field(None, description="Tests on item attributes, as a JSON object.")
    diversity: Annotated[float | None, option.DIVERSITY] = None

    @cached_property
    def options(self) -> RequestOptions:
        """The options that were given. FastAPI, unlike the fast path, marks an absent list as set."""
        values = self.__dict__
        given = {name: values[name] for name in self.model_fields_set if values[name] not in _UNSET}
        return cast(RequestOptions, given)


class StandingQuery(_Narrowing):
    include_seen: Annotated[bool | None, option.INCLUDE_SEEN] = None


class SimilarQuery(_Narrowing):
    n: Annotated[int | None, option.N] = None
    offset: Annotated[int | None, option.OFFSET] = None
    fields: Annotated[list[Label], option.FIELDS, BeforeValidator(_split_at_commas)] = Field(default_factory=list)


class ListQuery(SimilarQuery):
    explain: Annotated[bool | None, option.EXPLAIN] = None
    include_seen: Annotated[bool | None, option.INCLUDE_SEEN] = None


class AudienceQuery(Closed):
    n: int = Field(option.DEFAULT_N, ge=1, le=_MAX_AUDIENCE, description="How many users.")


@closed
class Encounter(TypedDict):
    item_id: Id
    rating: NotRequired[Annotated[Number | None, Field(description="Without one, the item counts as liked.")]]


@closed
class ListBody(RequestOptions, total=False):
    user_id: Annotated[Id | None, Field(description="Whose stored history to use, if anyone's.")]
    item_id: Annotated[Id | None, Field(description="The item that the list is about, as for similar items.")]
    history: Annotated[
        list[Encounter],
        Field(
            max_length=_MAX_HISTORY,
            fail_fast=True,
            description="A visit or a basket, oldest first. It adds to the user's history for this request alone.",
        ),
    ]


_EXAMPLE = {"history": [{"item_id": "dune"}, {"item_id": "emma", "rating": 2}], "where": {"price": {"lte": 20}}, "n": 5}


@router.get("/users/{user_id}/recommendations")
async def recommend(service: TheService, user_id: str, query: Annotated[ListQuery, Query()]) -> Recommendations:
    """The user's top items. An unknown user gets popular ones."""
    return await service.recommender.recommend(user_id, query.options)


@router.get("/items/{item_id}/similar")
async def similar_items(service: TheService, item_id: str, query: Annotated[SimilarQuery, Query()]) -> SimilarItems:
    """The items most like this one. An item with no ratings or events is matched by its description."""
    return await service.recommender.similar(item_id, query.options)


@router.get("/items/{item_id}/users")
async def item_audience(service: TheService, item_id: str, query: Annotated[AudienceQuery, Query()]) -> Audience:
    """Who should hear of this item, among those who have not met it. A new item is matched by its description."""
    return await service.recommender.audience(item_id, query.n)


@router.post("/recommendations")
async def recommend_for(service: TheService, body: Annotated[ListBody, Body(examples=[_EXAMPLE])]) -> Recommendations:
    """Top items for a user, an anonymous visit, a basket or an item, with every filter and rule. Nothing is stored."""
    history = [(each["item_id"], each.get("rating")) for each in body.get("history", ())]
    return await service.recommender.recommend(body.get("user_id"), body, history, body.get("item_id"))


@router.get("/users/{user_id}/recommendations/{item_id}")
async def explain_standing(
    service: TheService, user_id: str, item_id: str, query: Annotated[StandingQuery, Query()]
) -> Standing:
    """Why an item is in the user's list, or why not. Gives its rank and evidence, or the rule that keeps it out."""
    return await service.recommender.why_not(user_id, item_id, query.options)
