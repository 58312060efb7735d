from typing import Annotated

from fastapi import Body, Query
from pydantic import Field

from app.api.routing import Closed, Rows, TheService, new_router
from app.data.fields import Label, Moment
from app.serving.predictor import Pair
from app.serving.replies import Prediction, Predictions

router = new_router("serving")


class PredictQuery(Closed):
    user_id: Label
    item_id: Label
    at: Moment | None = Field(None, description="When the rating would be given; by default, now.")
    model: Label | None = Field(None, description="A model of the live version; by default, the best for ratings.")
    explain: bool = Field(False, description="Name the user's own items that moved the prediction most.")


class PredictBody(Closed):
    pairs: Rows[Pair]
    model: Label | None = None


@router.get("/predict")
async def predict(service: TheService, query: Annotated[PredictQuery, Query()]) -> Prediction:
    """The rating that a user would give an item. If either is unknown, `source` names the fallback."""
    return await service.predictor.one(query.user_id, query.item_id, query.at, query.model, query.explain)


@router.post("/predict")
async def predict_many(
    service: TheService,
    body: Annotated[PredictBody, Body(examples=[{"pairs": [{"user_id": "ann", "item_id": "dune"}]}])],
) -> Predictions:
    """Many predictions from one version, in the order asked."""
    return await service.predictor.many(body.pairs, body.model)
