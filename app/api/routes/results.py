from typing import Annotated, Self

from fastapi import Query
from pydantic import Field, model_validator

from app.api.routing import Closed, TheService, new_router
from app.data.fields import DAY, Moment
from app.serving.results import ALL_DAYS, Results, summarise

router = new_router("administration")


class ResultsQuery(Closed):
    first: Moment | None = Field(None, alias="from", description="The first day, in UTC, or any moment in it.")
    last: Moment | None = Field(None, alias="to", description="The last day, which is included.")
    by_version: bool = Field(False, description="Also give the figures of each model version.")

    @property
    def days(self) -> range:
        start = ALL_DAYS.start if self.first is None else self.first // DAY
        return range(start, ALL_DAYS.stop if self.last is None else self.last // DAY + 1)

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.last is not None and not self.days:
            raise ValueError("from is after to")
        return self


@router.get("/admin/results")
async def get_results(service: TheService, query: Annotated[ResultsQuery, Query()]) -> Results:
    """Lists served, and the events and value credited to them: by scenario, by day and by arm."""
    await service.tracker.flush()
    return await service.read(summarise, query.days, query.by_version)
