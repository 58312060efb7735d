from typing import Annotated

from fastapi import Query
from pydantic import Field

from app.api.routing import Closed, TheService, new_router
from app.data.fields import Label
from app.serving.replies import Recommendations

router = new_router("serving")


class ListQuery(Closed):
    n: int = Field(10, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31)
    model: Label | None = Field(None, description="A model of the live version; by default, the best for lists.")
    include_seen: bool = False


@router.get("/users/{user_id}/recommendations")
async def recommend(service: TheService, user_id: str, query: Annotated[ListQuery, Query()]) -> Recommendations:
    """The user's top items. An unknown user gets popular ones."""
    return await service.recommender.recommend(user_id, query.n, query.offset, query.model, query.include_seen)
