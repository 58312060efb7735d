"""What a retrain reports: stored with its job and its version, and returned by the API."""

from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.evaluation.replay_report import ReplayReport


class ModelReport(TypedDict):
    fit_seconds: float
    served: Annotated[bool, Field(description="Whether `model=` reaches it in this version.")]
    metrics: Annotated[dict[str, float], Field(description="On held-out data, at the latest model selection.")]
    settings: dict[str, Any]
    curve: Annotated[list[float], Field(description="The training RMSE after each epoch.")]


class RetrainReport(TypedDict):
    verdict: str | None
    models: dict[str, ModelReport]
    replay: NotRequired[Annotated[ReplayReport | None, Field(description="The default lists against counting.")]]
    rating_model: NotRequired[str | None]
    list_model: NotRequired[str]
    contest: NotRequired[Annotated[bool, Field(description="False if the run only refitted the last choice.")]]
    left_out: NotRequired[Annotated[dict[str, str], Field(description="Models that were not fitted, and why.")]]
    list_change: NotRequired[Annotated[float | None, Field(description="The share of top-10 entries that are new.")]]
    data: NotRequired[dict[str, int]]
