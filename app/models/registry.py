"""Every model by name."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from app.data.validation import describe
from app.errors import InvalidInput
from app.models.base import ModelConfig
from app.models.baselines.baseline import Baseline
from app.models.baselines.popular import Popular
from app.models.bayesian.bayes_mf import BayesMF
from app.models.factorization.als import ALS
from app.models.factorization.bias_svd import BiasSVD
from app.models.factorization.funk_svd import FunkSVD
from app.models.factorization.ials import IALS
from app.models.factorization.nmf import NMF
from app.models.factorization.pmf import PMF
from app.models.factorization.svd import SVD
from app.models.factorization.svdpp import SVDpp
from app.models.factorization.time_svdpp import TimeSVDpp
from app.models.linear.ease import EASE
from app.models.linear.next_item import NextItem
from app.models.neighbors.item_graph import ItemGraph
from app.models.neighbors.item_knn import ItemKNN
from app.models.neighbors.slope_one import SlopeOne
from app.models.neighbors.user_knn import UserKNN
from app.models.text.conv_mf import ConvMF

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
    "item_graph": ItemGraph,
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
