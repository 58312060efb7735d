from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from app.api.routing import TheService, new_router
from app.errors import InvalidInput, NotFound
from app.models.registry import MODELS, configure
from app.models.text.conv_mf import NO_TEXT
from app.serving.service import Service
from app.store import added_models, state

router = new_router("administration")


class Model(TypedDict):
    name: str
    description: str
    needs_ratings: bool
    needs_text: bool
    settings_schema: Annotated[dict[str, Any], Field(description="JSON Schema, with each default and bound.")]
    added: Annotated[
        dict[str, Any] | None, Field(description="The settings with which a retrain added it to every run, if one did.")
    ]


class ServedModels(TypedDict):
    lists: list[str]
    similar: list[str]
    ratings: list[str]


class Models(TypedDict):
    models: list[Model]
    served: Annotated[ServedModels, Field(description="What `model=` can name for each task, in the live version.")]


def _described(name: str, added: dict[str, Any] | None) -> Model:
    config = MODELS[name]
    schema = config.model_json_schema()
    return {
        "name": name,
        "description": schema.pop("description"),
        "needs_ratings": config.needs_ratings,
        "needs_text": config.needs_text,
        "settings_schema": schema,
        "added": added,
    }


@router.get("/admin/models")
async def list_models(service: TheService) -> Models:
    """Every model that a retrain can fit, with its settings."""
    added = await service.read(state.added_models)
    live = (await service.live.current()).model_set
    return {
        "models": [_described(name, added.get(name)) for name in MODELS],
        "served": {"lists": list(live.scorers), "similar": live.similarity_models, "ratings": live.predictors},
    }


@router.delete("/admin/models/{name}", status_code=204)
async def remove_model(service: TheService, name: str) -> None:
    """Stop fitting a model that a retrain added. It is served until the next retrain."""
    if not await service.write(added_models.remove, name) and name not in MODELS:
        raise NotFound(f"there is no model {name[:64]!r}; choose from {', '.join(MODELS)}", "unknown_model")


async def check_fittable(service: Service, requested: Mapping[str, Mapping[str, Any]]) -> None:
    """Refuse a retrain that is bound to fail, before it is queued."""
    for name, config in configure(requested).items():
        if config.needs_text and not await service.read(added_models.has_text):
            raise InvalidInput(f"{name} {NO_TEXT}", "no_text")
