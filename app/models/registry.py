"""Every model by name."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from pydantic import ValidationError

from app.data.validation import describe
from app.errors import InvalidInput
from app.models.base import ModelConfig
from app.models.baseline import Baseline
from app.models.bias_svd import BiasSVD
from app.models.item_knn import ItemKNN
from app.models.popular import Popular
from app.models.svdpp import SVDpp

MODELS: dict[str, type[ModelConfig]] = {
    "popular": Popular,
    "baseline": Baseline,
    "item_knn": ItemKNN,
    "bias_svd": BiasSVD,
    "svdpp": SVDpp,
}


for _name, _class in {
    "user_knn": "UserKNN", "slope_one": "SlopeOne", "svd": "SVD", "funk_svd": "FunkSVD", "pmf": "PMF", "als": "ALS",
    "time_svdpp": "TimeSVDpp", "nmf": "NMF", "conv_mf": "ConvMF", "bayes_mf": "BayesMF", "ials": "IALS",
    "ease": "EASE", "next_item": "NextItem",
}.items():  # fmt: skip
    if find_spec(f"app.models.{_name}"):
        MODELS[_name] = getattr(import_module(f"app.models.{_name}"), _class)


def configure(requested: Mapping[str, Mapping[str, Any]]) -> dict[str, ModelConfig]:
    """Check names and settings, as a request or NEXTPICK_MODELS gives them."""
    configs = {}
    for name, settings in requested.items():
        if name not in MODELS:
            raise InvalidInput(f"there is no model {name[:64]!r}; choose from {', '.join(MODELS)}", "unknown_model")
        try:
            configs[name] = MODELS[name].model_validate(settings)
        except ValidationError as error:
            raise InvalidInput(f"{name}: {describe(error)}", "invalid_model_settings") from None
    return configs
