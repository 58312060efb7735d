"""Every model by name."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from app.data.validation import describe
from app.errors import InvalidInput
from app.models.als import ALS
from app.models.base import ModelConfig
from app.models.baseline import Baseline
from app.models.bayes_mf import BayesMF
from app.models.bias_svd import BiasSVD
from app.models.conv_mf import ConvMF
from app.models.ease import EASE
from app.models.funk_svd import FunkSVD
from app.models.ials import IALS
from app.models.item_knn import ItemKNN
from app.models.next_item import NextItem
from app.models.nmf import NMF
from app.models.pmf import PMF
from app.models.popular import Popular
from app.models.slope_one import SlopeOne
from app.models.svd import SVD
from app.models.svdpp import SVDpp
from app.models.time_svdpp import TimeSVDpp
from app.models.user_knn import UserKNN

MODELS: dict[str, type[ModelConfig]] = {
    "popular": Popular,
    "baseline": Baseline,
    "user_knn": UserKNN,
    "item_knn": ItemKNN,
    "slope_one": SlopeOne,
    "svd": SVD,
    "funk_svd": FunkSVD,
    "pmf": PMF,
    "als": ALS,
    "bias_svd": BiasSVD,
    "svdpp": SVDpp,
    "time_svdpp": TimeSVDpp,
    "nmf": NMF,
    "conv_mf": ConvMF,
    "bayes_mf": BayesMF,
    "ials": IALS,
    "ease": EASE,
    "next_item": NextItem,
}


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
